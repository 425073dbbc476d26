"""Python packages: which an interpreter has, and which releases its pip offers."""
