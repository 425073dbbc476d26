// Draws each figure in the theme's colours, and makes its points lead somewhere.
const OPTIONS = { displayModeBar: false, responsive: true };
const pickButton = document.getElementById("pick");
const pickStatus = document.getElementById("picked");
let picked = null;

// Plotly knows no CSS variables, so the browser is asked what each one comes to.
function themed(key, value) {
  if (!(key.endsWith("color") && value.startsWith("var("))) return value;
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = value;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function setPicking(isOn) {
  picked = null;
  pickButton.ariaPressed = isOn;
  pickStatus.textContent = isOn ? "Click the first point." : "A click opens a run.";
}

function follow({ points: [point], event }) {
  const { link, run } = point.customdata ?? {};
  if (!(run && (event.shiftKey || pickButton.ariaPressed === "true"))) {
    if (link) location.assign(link);
  } else if (picked && picked.run !== run) {
    const [base, head] = (picked.x - point.x || picked.run - run) < 0 ? [picked.run, run] : [run, picked.run];
    location.assign(`/compare?base_run=${base}&head_run=${head}`);
  } else {
    setPicking(true);
    picked = { run, x: point.x };
    pickStatus.textContent = `Run ${run} is chosen. Click the second point.`;
  }
}

for (const plot of document.querySelectorAll(".plot")) {
  const text = plot.firstElementChild.textContent;
  const draw = () => {
    const { data, layout } = JSON.parse(text, themed);
    layout.font.family = getComputedStyle(plot).fontFamily;
    return Plotly.react(plot, data, layout, OPTIONS);
  };
  draw().then(() => {
    plot.on("plotly_click", follow);
    plot.on("plotly_hover", ({ points }) => plot.classList.toggle("points-at", !!points[0].customdata));
    plot.on("plotly_unhover", () => plot.classList.remove("points-at"));
  });
  document.addEventListener("themechange", draw);
}

pickButton?.addEventListener("click", () => setPicking(pickButton.ariaPressed !== "true"));
