"""Run by path with the subject's interpreter, so they import nothing of ours."""
