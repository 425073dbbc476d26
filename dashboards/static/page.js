// Copy buttons, keys, and pages that follow work in progress.
const REFRESH_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 15000;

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

// What a control does, which stays the same when rows come and go around it.
function purposeOf(control) {
  const place = control.form?.action ?? control.href ?? control.closest("[id]").id;
  return `${control.tagName} ${place} ${control.ariaLabel ?? ""}`;
}

// Swaps only what has changed. The focus stays on the same control, or on none if that has gone.
function swap(region, fresh) {
  if (!fresh) return;
  for (const { id } of region.querySelectorAll("details[id][open]")) {
    fresh.ownerDocument.getElementById(id)?.setAttribute("open", "");
  }
  if (region.innerHTML === fresh.innerHTML) return;
  const focused = region.contains(document.activeElement) && purposeOf(document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  const controls = [...region.querySelectorAll("a, button, summary, [tabindex]")];
  controls.find((control) => purposeOf(control) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  if (!document.hidden) {
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    const response = await fetch(location.href, { signal }).catch(() => null);
    const text = response?.status < 500 ? await response.text().catch(() => null) : null;
    document.getElementById("away").hidden = text !== null;
    if (text !== null) {
      const fresh = new DOMParser().parseFromString(text, "text/html");
      if (!fresh.querySelector("[data-live]")) return location.reload();
      for (const region of document.querySelectorAll("[data-refresh]")) {
        swap(region, fresh.getElementById(region.id));
      }
    }
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

// A browser may keep a whole page for Back, whatever its headers say, even past a sign-out.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

if (document.querySelector("[data-live]")) setTimeout(refresh, REFRESH_MILLISECONDS);
