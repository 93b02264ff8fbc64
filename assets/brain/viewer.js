// Viewers take over every element of class "viewer", from the description in its data-config.
document.addEventListener("DOMContentLoaded", () => {
  document.addEventListener("region-selected", ({ detail: { origin } }) => {
    if (origin === "slices") return;
    const hasMoved = [...BrainViewer.all].some((viewer) => viewer.element.isConnected && viewer.goToSelected?.());
    if (!hasMoved) BrainViewer.drawAll();
  });

  // A viewer that is out of sight lets those in sight be drawn first.
  function turnOf(element) {
    return new Promise((resolve) => {
      const observer = new IntersectionObserver((entries) => {
        if (entries.some((entry) => entry.isIntersecting)) go();
      });
      function go() {
        observer.disconnect();
        resolve();
      }
      observer.observe(element);
      setTimeout(() => (window.requestIdleCallback ?? setTimeout)(go, { timeout: 1000 }), 700);
    });
  }

  async function mount(element) {
    const text = element.dataset.config;
    element.mounted = text;
    const config = JSON.parse(text);
    try {
      await turnOf(element);
      const start = await (BrainViewer.isOnCortex(config) ? SurfaceViewer : VolumeViewer).open(element, config);
      if (element.mounted !== text || !element.isConnected) return;
      for (const viewer of BrainViewer.all) if (viewer.element === element) BrainViewer.all.delete(viewer);
      regionSelection.followPage();
      start();
      modalities.followPage();
    } catch (error) {
      const message = `The brain cannot be shown: ${error.message}`;
      element.replaceChildren(ViewerControls.make("p", { className: "notice error" }, message));
    }
  }

  document.addEventListener("view-changed", ({ target }) => mount(target));

  function mountAll() {
    for (const element of document.getElementsByClassName("viewer")) {
      if (element.mounted !== element.dataset.config) mount(element);
    }
  }

  new MutationObserver(mountAll).observe(document.body, {
    childList: true,
    subtree: true,
    attributeFilter: ["data-config"],
  });
  mountAll();
});
