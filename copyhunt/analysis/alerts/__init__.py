"""The rules of alerts. Each takes a snapshot of a branch, and returns the changes to make."""
