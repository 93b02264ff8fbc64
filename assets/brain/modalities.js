// A result of several modalities has a viewer for each, and shows one at a time: the one that the user or their
// selected region last asked for. In print all are shown.
window.modalities = {
  isBehind: false, // a region was selected before its viewer was drawn

  show(name) {
    for (const group of document.querySelectorAll(".modalities")) {
      const parts = [...group.querySelectorAll("[data-modality]")];
      if (!parts.some((part) => part.dataset.modality === name)) continue;
      for (const part of parts) {
        const isShown = part.dataset.modality === name;
        if (part.tagName === "BUTTON") part.setAttribute("aria-pressed", isShown);
        else part.classList.toggle("shown", isShown);
      }
    }
  },

  choose(name) {
    this.isBehind = false;
    window.dash_clientside?.pages?.address(["modality"], [name]);
    this.show(name);
  },

  followSelection() {
    const holder = [...BrainViewer.all].find((viewer) => viewer.element.isConnected && viewer.selected?.modality);
    if (holder) this.choose(holder.selected.modality);
    else this.isBehind = true;
  },

  // For viewers that have just been drawn.
  followPage() {
    if (this.isBehind) this.followSelection();
    this.show(new URLSearchParams(location.search).get("modality"));
  },
};

document.addEventListener("click", ({ target }) => {
  if (target.matches?.(".modalities button[data-modality]")) modalities.choose(target.dataset.modality);
});

document.addEventListener("region-selected", () => modalities.followSelection());
