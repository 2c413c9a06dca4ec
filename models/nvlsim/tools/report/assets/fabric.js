// The fabric: a drawing of its wiring while it is small, and beyond that a grid with a cell for each link.

const MOST_DRAWN_LINKS = 200;
const MAP_WIDTH = 1190;
const GRID_COLUMNS = 72;
const GRID_LEFT = 70;

// Load goes from light to dark, and health is told by shape, so neither depends on seeing hue.
const LOAD_COLOURS = [[222, 226, 230], [126, 186, 222], [33, 113, 181], [8, 36, 84]];
const HEALTH_OUTLINES = {
  'corrected errors': [[-0.7, 0], [0, -0.7], [0.7, 0], [0, 0.7]],
  'replays': [[-1, 0.8], [0, -1], [1, 0.8]],
  'retrained': [[-0.7, -0.7], [0.7, -0.7], [0.7, 0.7], [-0.7, 0.7]],
  'narrowed': [[-1, -0.8], [1, -0.8], [0, 1]],
  'down': [[-1, -0.6], [-0.6, -1], [0, -0.4], [0.6, -1], [1, -0.6], [0.4, 0],
           [1, 0.6], [0.6, 1], [0, 0.4], [-0.6, 1], [-1, 0.6], [-0.4, 0]],
};
const isSerious = health => health !== '' && health !== 'corrected errors';

function loadColour(share) {
  const position = Math.min(0.9999, Math.max(0, share)) * (LOAD_COLOURS.length - 1);
  const [from, to] = LOAD_COLOURS.slice(Math.floor(position));
  return `rgb(${from.map((level, n) => Math.round(level + (to[n] - level) * (position % 1))).join()})`;
}

function sizedPen(canvas, width, height) {
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, {font: '11px system-ui, sans-serif', textBaseline: 'middle'});
}

function write(pen, text, x, y, textAlign) {
  Object.assign(pen, {fillStyle: '#222222', textAlign}).fillText(text, x, y);
}

function drawHealth(pen, health, x, y, size) {
  pen.beginPath();
  for (const [dx, dy] of HEALTH_OUTLINES[health]) pen.lineTo(x + size * dx, y + size * dy);
  pen.closePath();
  Object.assign(pen, {fillStyle: isSerious(health) ? '#ff9d2e' : '#ffffff', strokeStyle: '#000000', lineWidth: 1});
  pen.fill();
  pen.stroke();
}

const deviceOf = port => port.split('.')[0];
const numberIn = name => Number(/\d*$/.exec(name)[0]);
const stemOf = name => name.replace(/\d*$/, '');

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

// GPUs lie in a row between their switches and their hosts, or in a circle if they are wired to each other.
function placeDevices(links) {
  const names = [...new Set(links.flatMap(link => [deviceOf(link.near), deviceOf(link.far)]))];
  names.sort((a, b) => a.localeCompare(b, 'en', {numeric: true}));
  const rows = groupBy(names, stemOf);
  const isMesh = links.some(link => stemOf(deviceOf(link.near)) === 'gpu' && stemOf(deviceOf(link.far)) === 'gpu');
  const places = new Map();
  if (isMesh) {
    names.forEach((name, n) => {
      const angle = 2 * Math.PI * (n + (names.length > 2 ? 0.5 : 0)) / names.length;
      places.set(name, {x: MAP_WIDTH / 2 - 420 * Math.cos(angle), y: 170 - 150 * Math.sin(angle)});
    });
    return places;
  }
  const order = ['switch', 'gpu', 'pcie_switch', 'cpu'];
  [...rows.keys()].sort((a, b) => order.indexOf(a) - order.indexOf(b)).forEach((stem, row) => {
    rows.get(stem).forEach((name, n, all) => {
      places.set(name, {x: MAP_WIDTH * (n + 0.5) / all.length, y: 20 + 300 * row / Math.max(1, rows.size - 1)});
    });
  });
  return places;
}

function drawWiring(links, canvas) {
  const pen = sizedPen(canvas, MAP_WIDTH, 340);
  const places = placeDevices(links);
  for (const bundle of groupBy(links, link => `${deviceOf(link.near)} ${deviceOf(link.far)}`).values()) {
    const [from, to] = [bundle[0].near, bundle[0].far].map(port => places.get(deviceOf(port)));
    const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
    bundle.forEach((link, n) => {
      const apart = (n - (bundle.length - 1) / 2) * (links.length > 64 ? 2.5 : 5) / length;
      const [dx, dy] = [(from.y - to.y) * apart, (to.x - from.x) * apart];
      pen.lineWidth = links.length > 64 ? 1.2 : 3;
      link.ends = [from.x + dx, from.y + dy, to.x + dx, to.y + dy];
      stroke(pen, link.colour, [], link.ends);
      const along = 0.3 + 0.25 * n / bundle.length;
      link.x = from.x + dx + along * (to.x - from.x);
      link.y = from.y + dy + along * (to.y - from.y);
    });
  }
  pen.lineWidth = 3;
  for (const link of links.filter(each => isSerious(each.health))) stroke(pen, COLOURS.vermilion, [], link.ends);
  const isCrowded = places.size > 32;
  for (const [name, {x, y}] of places) {
    const label = isCrowded && stemOf(name) === 'gpu' ? String(numberIn(name)) : name;
    const width = pen.measureText(label).width + (isCrowded ? 2 : 20);
    Object.assign(pen, {fillStyle: '#ffffff', strokeStyle: '#555555', lineWidth: 1});
    pen.fillRect(x - width / 2, y - 13, width, 26);
    pen.strokeRect(x - width / 2, y - 13, width, 26);
    write(pen, label, x, y, 'center');
  }
}

// A band has a column for each of up to 72 devices of one kind, and a row for each of their ports.
function drawGrid(links, canvas) {
  const bands = [];
  for (const alike of groupBy(links, link => stemOf(deviceOf(link.near))).values()) {
    const columns = [...groupBy(alike, link => deviceOf(link.near))];
    for (let first = 0; first < columns.length; first += GRID_COLUMNS) {
      const own = columns.slice(first, first + GRID_COLUMNS);
      bands.push({columns: own, rows: Math.max(...own.map(([, ports]) => ports.length))});
    }
  }
  const width = (MAP_WIDTH - GRID_LEFT) / Math.max(...bands.map(band => band.columns.length), 24);
  const height = bands.length > 2 ? 3.5 : 13;
  const pen = sizedPen(canvas, MAP_WIDTH, bands.reduce((sum, band) => sum + 24 + band.rows * height, 6));
  let top = 18;
  for (const {columns, rows} of bands) {
    columns.forEach(([device, ports], column) => {
      const left = GRID_LEFT + column * width;
      if (column % Math.ceil(60 / width) === 0) write(pen, device, left, top - 8, 'left');
      ports.forEach((link, row) => {
        pen.fillStyle = link.colour;
        pen.fillRect(left, top + row * height, width - 1, height > 4 ? height - 1 : height);
        Object.assign(link, {x: left + width / 2, y: top + (row + 0.5) * height});
        if (column === 0 && row % Math.ceil(13 / height) === 0) write(pen, link.near.split('.').pop(), left - 6, link.y, 'right');
      });
    });
    top += 24 + rows * height;
  }
}

function legendOf(links, fullLoad) {
  const legend = element('div', 'legend');
  const scale = sizedPen(legend.appendChild(element('canvas')), 120, 12);
  for (let x = 0; x < 120; ++x) Object.assign(scale, {fillStyle: loadColour(x / 119)}).fillRect(x, 0, 1, 12);
  legend.append(element('span', '', `sending from 0 to ${fullLoad}% of the time`));
  for (const [health, alike] of groupBy(links.filter(link => link.health), link => link.health)) {
    drawHealth(sizedPen(legend.appendChild(element('canvas')), 16, 16), health, 8, 8, 7);
    legend.append(element('span', '', `${health} (${formatNumber(alike.length)})`));
  }
  return legend;
}

// All fabrics of a page share one scale.
function fullLoadOf(maps) {
  const busiest = maps.flatMap(map => map.links).reduce((most, [, , out, back]) => Math.max(most, out, back), 0);
  return [0.1, 1, 2, 5, 10, 20, 50].find(load => busiest > 0 && load >= busiest) ?? 100;
}

function drawFabric(map, fullLoad, holder) {
  const links = map.links.map(([near, far, out, back, health]) => ({near, far, out, back, health}));
  for (const link of links) link.colour = loadColour(Math.max(link.out, link.back) / fullLoad);

  const canvas = element('canvas');
  const pointed = element('p', 'pointed');
  holder.append(legendOf(links, fullLoad), element('div', 'scroll'), pointed);
  holder.querySelector('.scroll').append(canvas);
  (links.length > MOST_DRAWN_LINKS ? drawGrid : drawWiring)(links, canvas);
  const ailing = links.filter(link => link.health);
  const pen = canvas.getContext('2d');
  for (const {health, x, y} of ailing) drawHealth(pen, health, x, y, ailing.length > 100 ? 3.5 : 8);
  if (ailing.length <= 8) {
    for (const {near, x, y} of ailing) {
      const width = pen.measureText(near).width + 6;
      const left = x + 12 + width > MAP_WIDTH ? x - 12 - width : x + 12;
      Object.assign(pen, {fillStyle: '#ffffff'}).fillRect(left, y - 8, width, 16);
      write(pen, near, left + 3, y, 'left');
    }
  }

  canvas.onmousemove = ({offsetX, offsetY}) => {
    const distance = ({x, y, ends}) => {
      if (!ends) return Math.hypot(x - offsetX, y - offsetY);
      const [x1, y1, x2, y2] = ends;
      return Math.hypot(x1 - offsetX, y1 - offsetY) + Math.hypot(x2 - offsetX, y2 - offsetY) - Math.hypot(x2 - x1, y2 - y1);
    };
    const {near, far, out, back, health} = links.reduce((best, link) => distance(link) < distance(best) ? link : best);
    pointed.textContent = `${near} to ${far}: sending ${formatNumber(out)}% of the time, and ${formatNumber(back)}% the other way` +
        (health ? `; ${health}` : '');
  };
}
