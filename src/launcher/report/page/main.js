function draw() {
  const main = document.querySelector("main");
  main.replaceChildren();
  fill(main, {}, [overview(), findings(), data.calls.length > 0 && [calls(), callSites(), waits(), traffic()],
    html("section", { id: "paths" }, columns(transports(), shortages())), about()]);
}

document.title = `Hawser report: ${data.jobs[0].command}`;
document.addEventListener("pointermove", showTip);
darkScheme.addEventListener("change", draw);
draw();
