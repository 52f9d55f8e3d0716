"""Bytes from anywhere: folders, tars, zips and buckets, and the places that results go to."""
