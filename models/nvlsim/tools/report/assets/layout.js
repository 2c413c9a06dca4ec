// Where a drawing of the fabric puts each device: in tiers, on a grid if they form a mesh or a torus, or in a circle.

const MAP_WIDTH = 1190;

const deviceOf = port => port.split('.')[0];
const numberIn = name => Number(/\d*$/.exec(name)[0]);
const stemOf = name => name.replace(/\d*$/, '');

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

function neighboursIn(pairs) {
  const both = [...pairs, ...pairs.map(([a, b]) => [b, a])].sort(([a], [b]) => a.localeCompare(b, 'en', {numeric: true}));
  return new Map([...groupBy(both, ([a]) => a)].map(([name, own]) => [name, own.map(([, b]) => b)]));
}

// GPUs are tier 0, and a switch lies as many tiers up as it has hops to one. Hosts lie below.
function tiersOf(neighbours) {
  const tiers = new Map([...neighbours.keys()].map(name => [name, {gpu: 0, pcie_switch: -1, cpu: -2}[stemOf(name)]]));
  const queue = [...tiers.keys()].filter(name => tiers.get(name) === 0);
  for (const name of queue) {
    for (const next of neighbours.get(name).filter(each => tiers.get(each) === undefined)) {
      tiers.set(next, tiers.get(name) + 1);
      queue.push(next);
    }
  }
  return tiers;
}

// The sides of the grid that these devices fill in the order of their numbers, if they do.
function sidesOf(names, neighbours) {
  const steps = name => neighbours.get(name).filter(each => names.includes(each)).map(each => names.indexOf(each));
  const strides = [names.length];
  for (const step of steps(names[0]).sort((a, b) => b - a)) if (strides[0] % step === 0) strides.unshift(step);
  const sides = strides.slice(1).map((stride, n) => stride / strides[n]);
  const placeOf = number => sides.map((side, n) => Math.floor(number / strides[n]) % side);
  const isStraight = (a, b) => placeOf(a).filter((place, n) => place !== placeOf(b)[n]).length === 1;
  const holds = strides[0] === 1 && names.every((name, a) => steps(name).length && steps(name).every(b => isStraight(a, b)));
  return holds && sides.length > 1 && sides.length <= 3 && names.length > 8 ? sides : null;
}

// A third side goes into the depth of the picture. Whatever hangs on a device of the grid sits beside it.
function placeOnGrid(names, [columns, rows, depth = 1], neighbours) {
  const height = Math.min(760, 60 + rows * (depth > 1 ? 175 : 70));
  const [across, down] = [Math.min(300, (MAP_WIDTH - 100) / columns), (height - 70) / (rows - (depth > 1 ? 0.35 : 1))];
  const places = new Map(names.map((name, n) => {
    const back = Math.floor(n / columns / rows) / depth;
    return [name, {
      x: (MAP_WIDTH - across * (columns - (depth > 1 ? 0.35 : 1))) / 2 + across * (n % columns + 0.85 * back),
      y: 42 + down * (Math.floor(n / columns) % rows + 0.85 * back),
      grid: [n % columns, Math.floor(n / columns) % rows, Math.floor(n / columns / rows)],
    }];
  }));
  for (const name of names) {
    const {x, y} = places.get(name);
    neighbours.get(name).filter(each => !places.has(each)).forEach((each, n) => places.set(each, {x: x - 34 - 22 * n, y: y + 17, isMinor: true}));
  }
  return {places, height: height + 17, rows: []};
}

function placeInCircle(names) {
  const height = names.length > 16 ? 620 : 340;
  const places = new Map(names.map((name, n) => {
    const angle = 2 * Math.PI * (n + (names.length > 2 ? 0.5 : 0)) / names.length;
    return [name, {x: MAP_WIDTH / 2 - 420 * Math.cos(angle), y: height / 2 - (height / 2 - 20) * Math.sin(angle)}];
  }));
  return {places, height, rows: []};
}

function placeInTiers(tiers) {
  const rows = [...groupBy(tiers.keys(), name => tiers.get(name) ?? 1)].sort(([a], [b]) => b - a);
  const left = 80;
  const places = new Map();
  const height = 40 + 150 * Math.max(2, rows.length - 1);
  const yOf = row => 20 + (height - 40) * row / Math.max(1, rows.length - 1);
  rows.forEach(([, names], row) => names.forEach((name, n) => {
    places.set(name, {x: left + (MAP_WIDTH - left) * (n + 0.5) / names.length, y: yOf(row), crowd: names.length});
  }));
  const top = rows[0][0];
  const titleOf = tier => ({0: 'GPUs', '-1': 'PCIe', '-2': 'CPUs'})[tier] ??
      (top === 1 ? 'switches' : tier === 1 ? 'leaves' : tier === top ? 'spines' : `tier ${tier}`);
  return {places, height, rows: rows.map(([tier], row) => ({title: titleOf(tier), y: yOf(row)}))};
}

// `pairs` are the devices that have links between them.
function placeDevices(pairs) {
  const neighbours = neighboursIn(pairs);
  const tiers = tiersOf(neighbours);
  const within = pairs.filter(([a, b]) => tiers.get(a) === tiers.get(b));
  if (!within.length) return placeInTiers(tiers);
  const tier = tiers.get(within[0][0]);
  const names = [...tiers.keys()].filter(name => tiers.get(name) === tier);
  const sides = sidesOf(names, neighbours);
  const grid = sides && placeOnGrid(names, sides, neighbours);
  if (grid?.places.size === tiers.size) return grid;
  return tier === 0 ? placeInCircle([...tiers.keys()]) : placeInTiers(tiers);
}
