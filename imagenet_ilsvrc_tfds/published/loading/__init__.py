"""Feeding a published dataset to a model."""
