// Paper has no buttons and no scroll bars, so all that is folded is opened. Charts are scaled to it, not drawn again.
window.addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  const charts = [...document.querySelectorAll("svg.main-svg")];
  for (const details of folded) details.open = true;
  for (const svg of charts)
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);

  function restore() {
    for (const details of folded) details.open = false;
    for (const svg of charts) svg.removeAttribute("viewBox");
  }
  window.addEventListener("afterprint", restore, { once: true });
});
