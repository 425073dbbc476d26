"""Put on PYTHONPATH, so it holds nothing but the guard."""
