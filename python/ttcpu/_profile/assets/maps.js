
// Heat maps of the die, in NoC 0's coordinates.

const STEP = 34;
const [WIDTH, HEIGHT] = figures.chip.size;
const centre = (coordinate) => (coordinate + 1.2) * STEP;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const everyPlace = range(HEIGHT).flatMap((y) => range(WIDTH).map((x) => [x, y]));
const heat = (share) => ({ class: "heat", style: `--share: ${share}` });
const coresByPlace = (chip) => new Map(chip.cores.map(([x, y, logical, shares]) => [`${x},${y}`, { logical, shares }]));

function die(label, most, shapes) {
  const viewBox = `0 0 ${centre(WIDTH)} ${centre(HEIGHT)}`;
  return html("div",
    svg("svg", { viewBox, role: "img", "aria-label": label },
      range(WIDTH).map((x) => svg("text", { x: centre(x), y: 7 }, x)),
      range(HEIGHT).map((y) => svg("text", { x: 7, y: centre(y) }, y)),
      shapes),
    html("div.scale.faint.small", "0%", html("span"), percent(most)));
}

function coreMap(chip, state) {
  const cores = coresByPlace(chip), name = figures.coreStates[state];
  const most = Math.max(0.01, ...chip.cores.map((core) => core[3][state]));
  return die(`Cores: ${name}`, most, everyPlace.map(([x, y]) => {
    const box = { x: centre(x) - 15.5, y: centre(y) - 15.5, width: 31, height: 31, rx: 4 };
    const core = cores.get(`${x},${y}`);
    if (!core) return svg("rect", { ...box, class: "unused" });
    const share = core.shares[state], which = `Core (${core.logical})`;
    return svg("g", {},
      svg("rect", { ...box, ...heat(share / most) }, svg("title", {}, `${which} at ${x},${y}: ${name} ${percent(share)}`)),
      svg("text", { x: centre(x), y: centre(y), class: share / most > 0.6 ? "on-hot" : "on-cold" }, Math.round(100 * share)));
  }));
}

// NoC 0 goes right and down, and NoC 1 left and up. A link that leaves the map comes back on the other side.
function linkMap(chip, noc) {
  const links = new Map(chip.links.filter(([which]) => which === noc).map(([, x, y, axis, share]) => [`${x},${y},${axis}`, share]));
  const most = Math.max(0.01, ...chip.links.map((link) => link[4])), cores = coresByPlace(chip);
  const arrows = everyPlace.flatMap(([x, y]) => ["x", "y"].map((axis) => {
    const share = links.get(`${x},${y},${axis}`), step = noc === 0 ? 1 : -1;
    const to = axis === "x" ? `${(x + step + WIDTH) % WIDTH},${y}` : `${x},${(y + step + HEIGHT) % HEIGHT}`;
    const transform = `translate(${centre(x)} ${centre(y)}) rotate(${(axis === "x" ? 0 : 90) + 180 * noc})`;
    if (share === undefined) return svg("path", { d: "M5-1h21v2h-21z", transform, class: "unused" });
    return svg("path", { d: "M5-4.5h17l5 4.5l-5 4.5h-17z", transform, ...heat(share / most) },
      svg("title", {}, `NoC ${noc}, ${x},${y} to ${to}: busy ${percent(share)}`));
  }));
  const nodes = everyPlace.map(([x, y]) =>
    svg("circle", { cx: centre(x), cy: centre(y), r: 3, class: cores.has(`${x},${y}`) ? "used" : "unused" }));
  return die(`Links of NoC ${noc}`, most, [arrows, nodes]);
}

function heatMaps(chip) {
  const peak = (state) => Math.max(...chip.cores.map((core) => core[3][state]));
  const units = range(figures.coreStates.length).slice(1).sort((a, b) => peak(b) - peak(a));
  const busiestLink = chip.links.reduce((best, link) => (link[4] > best[4] ? link : best), [0, 0, 0, "x", 0]);
  return html("div.pair",
    part("Cores", "Percent of the kernels' time in which each core is active, or one of its units works.",
      ...switched(figures.coreStates, peak(units[0]) > 0.01 ? units[0] : 0, (state) => coreMap(chip, state))),
    part("NoC links", "How long each link carries data. Filled dots are the cores in use.",
      ...switched(["NoC 0", "NoC 1"], busiestLink[0], (noc) => linkMap(chip, noc))));
}
