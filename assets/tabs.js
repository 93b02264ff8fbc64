// A result's tabs and its switch between regions and networks. Both are in the address, beside the page's other choices.
(() => {
  let pressed = null; // the page is drawn afresh, and the keyboard should stay where it was

  function change(button, name, value, ...dropped) {
    const address = new URL(location);
    for (const each of [name, ...dropped]) address.searchParams.delete(each);
    if (value) address.searchParams.set(name, value);
    pressed = { button, selector: `[data-${name}="${button.dataset[name] ?? ""}"]` };
    dash_clientside.shell.goTo({ url: address });
  }

  document.addEventListener("click", ({ target, detail }) => {
    if (detail > 1) return;
    if (target.matches?.("[data-tab][aria-current=false]")) change(target, "tab", target.dataset.tab);
    if (target.matches?.(".level [aria-pressed=false]")) {
      change(target, "level", target.dataset.level, "region", "search"); // a region's code means nothing among networks
    }
  });

  new MutationObserver(() => {
    const successor = pressed && !pressed.button.isConnected && document.querySelector(pressed.selector);
    if (!successor) return;
    pressed = null;
    successor.focus();
    regionSelection.followPage();
  }).observe(document.body, { childList: true, subtree: true });

  // The chosen region's details lie beside the brain while that is in view, and float otherwise.
  function placeDetails() {
    const dock = document.querySelector(".beside > .dock");
    dock?.classList.toggle("away", dock.parentElement.getBoundingClientRect().bottom < 220);
  }

  document.addEventListener("scroll", placeDetails, { passive: true });
})();
