"""What follows a build. It reads the published dataset, and never the source."""
