// A result's section bar. The chosen region's details lie beside the brain while that is in view, and float otherwise.
(() => {
  const sectionOf = (button) => document.getElementById(`section-${button.dataset.section}`);

  document.addEventListener("click", (event) => {
    if (event.target.dataset?.section) sectionOf(event.target).scrollIntoView();
    if (event.target.matches?.("[data-level][aria-pressed=false]")) switchLevel(event.target.dataset.level);
  });

  // The other choices stay, but a region's code means nothing among networks.
  function switchLevel(level) {
    const address = new URL(location);
    for (const name of ["level", "region", "search"]) address.searchParams.delete(name);
    if (level) address.searchParams.set("level", level);
    dash_clientside.shell.goTo({ url: address });
  }

  function follow() {
    const buttons = [...document.querySelectorAll("[data-section]")];
    const current = buttons.findLast((button) => sectionOf(button).getBoundingClientRect().top < innerHeight / 3);
    for (const button of buttons) button.setAttribute("aria-current", button === (current ?? buttons[0]));
    const dock = document.querySelector(".dock");
    dock?.classList.toggle("away", dock.parentElement.getBoundingClientRect().bottom < 220);
  }

  document.addEventListener("scroll", follow, { passive: true });
})();
