const files = [...document.querySelectorAll(".file")];
const buttons = [...document.querySelectorAll("nav button")];
const search = document.querySelector("nav input");

function filter() {
  const tag = buttons.find((button) => button.ariaPressed === "true")?.value;
  const wanted = search.value.toLowerCase();
  for (const file of files) {
    const path = file.querySelector(".path").textContent.toLowerCase();
    file.hidden = !path.includes(wanted) || (tag !== undefined && !file.dataset.tags.split(" ").includes(tag));
  }
  document.querySelector("output").value = `${files.filter((file) => !file.hidden).length} of ${files.length}`;
}

for (const pressed of buttons) {
  pressed.addEventListener("click", () => {
    for (const button of buttons) button.ariaPressed = String(button === pressed && button.ariaPressed !== "true");
    filter();
  });
}
search?.addEventListener("input", filter);
