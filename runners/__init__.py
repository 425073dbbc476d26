"""What runs on a GPU host: it checks and times one revision, and returns a report."""
