// Copy buttons, keys, and pages that follow work in progress.
const REFRESH_MILLISECONDS = 2000;

async function copyCommand(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  // A page served over plain HTTP has no navigator.clipboard.
  if (navigator.clipboard) await navigator.clipboard.writeText(command.textContent);
  else document.execCommand("copy");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copyCommand(target);
  if (!target.closest(".menu")) document.querySelector(".menu")?.removeAttribute("open");
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "Escape") document.querySelector(".menu")?.removeAttribute("open");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// A browser leaves a link at the edge of a wide table almost hidden when it gets the focus.
document.addEventListener("keyup", ({ key, target }) => {
  if (key !== "Tab" || !target.matches(".scroll *")) return;
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

// A double click must not start two hunts or leave two notes.
document.addEventListener("submit", ({ target, submitter }) => {
  if (target.method !== "post" || !submitter) return;
  submitter.disabled = true;
  setTimeout(() => (submitter.disabled = false), 3000);
});

// The header's link would lose what was typed, which the form's own button keeps.
document.addEventListener("input", ({ target }) => {
  const button = target.form?.querySelector("[data-sign-in]");
  const link = document.querySelector("header a[href^='/sign-in']");
  if (!button || !link) return;
  link.onclick = (event) => {
    event.preventDefault();
    button.click();
  };
});

// Swaps only what has changed, and keeps the keyboard's place.
function swap(region, fresh) {
  if (!fresh || region.innerHTML === fresh.innerHTML) return;
  const focusable = () => [...region.querySelectorAll("a, button, summary, [tabindex]")];
  const focused = focusable().indexOf(document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  focusable()[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.querySelector("[data-live]")) return location.reload();
    for (const region of document.querySelectorAll("[data-refresh]")) {
      swap(region, fresh.getElementById(region.id));
    }
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

if (document.querySelector("[data-live]")) setTimeout(refresh, REFRESH_MILLISECONDS);
