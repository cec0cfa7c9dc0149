// Starts the page's parts once its data is unpacked.

loadData()
  .then((data) => {
    const view = setUpViewer(data);
    setUpOverlaySwitches();
    setUpFindings(data, view);
    setUpCopies(data, view);
    setUpImages(data, view);
    document.body.classList.add("ready");
  })
  .catch((error) => {
    document.getElementById("failure").hidden = false;
    throw error;
  });
