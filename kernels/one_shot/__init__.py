"""The native path of `foreach_copy`, for lists that were never seen and will not be again."""
