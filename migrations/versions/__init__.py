"""Each migration is frozen, so it imports nothing of ours from outside migrations/."""
