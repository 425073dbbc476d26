"""What the pages draw. Plotly's figures are plain data: its Python classes are slow and large."""
