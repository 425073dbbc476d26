"""Says why a case got slower, from the traces of both sides."""
