"""The store, the job queue and the REST API."""
