"""Found before the real one, which would take gs:// paths to Google whatever the endpoint."""

raise SystemExit("TensorFlow was imported by a process that handles bucket paths.")
