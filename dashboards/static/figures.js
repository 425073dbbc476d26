// Draws each figure from the data that the server put inside it.
for (const data of document.querySelectorAll("figure > script")) {
  const figure = JSON.parse(data.textContent);
  const { color, fontFamily } = getComputedStyle(document.body);
  const layout = { ...figure.layout, font: { color, family: fontFamily } };
  Plotly.newPlot(data.parentElement, figure.data, layout, { displayModeBar: false, responsive: true });
}
