// The fabric: a drawing of its wiring while it is small, and beyond that a grid with a cell for each link.

const MOST_SEPARATE_LINKS = 200;
const MOST_DRAWN_PAIRS = 400;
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

// A link that would run through other devices of its row bows around them.
function bowOf(from, to) {
  const skips = from.grid && to.grid ? from.grid.some((place, n) => Math.abs(place - to.grid[n]) > 1) : from.crowd && from.y === to.y;
  return skips ? Math.min(36, Math.hypot(to.x - from.x, to.y - from.y) / 5) : 0;
}

// Few links are drawn one by one. Of many, those between two devices share a line, which shows the busiest.
function drawWiring(bundles, count, canvas) {
  const {places, height, rows} = placeDevices(bundles.map(([{near, far}]) => [near, far].map(deviceOf)));
  const pen = sizedPen(canvas, MAP_WIDTH, height);
  const strokes = bundles.flatMap(bundle => {
    const [from, to] = [bundle[0].near, bundle[0].far].map(port => places.get(deviceOf(port)));
    const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
    const [nx, ny] = [(from.y - to.y) / length, (to.x - from.x) / length];
    const bow = bowOf(from, to) * (from.crowd && from.y < 100 ? 1 : -1);
    return bundle.map((link, n) => {
      const apart = count > MOST_SEPARATE_LINKS ? 0 : (n - (bundle.length - 1) / 2) * (count > 64 ? 2.5 : 5);
      const at = along => [from.x + along * (to.x - from.x) + nx * (apart + 4 * along * (1 - along) * bow),
                           from.y + along * (to.y - from.y) + ny * (apart + 4 * along * (1 - along) * bow)];
      link.ends = [...at(0), ...at(1)];
      [link.x, link.y] = at(0.3 + 0.25 * n / bundle.length);
      return {link, segments: [...Array(bow ? 12 : 1).keys()].map((step, _, all) => [...at(step / all.length), ...at((step + 1) / all.length)])};
    });
  });
  const weight = ({link}) => isSerious(link.health) ? Infinity : Math.max(link.out, link.back);
  for (const {link, segments} of strokes.sort((a, b) => weight(a) - weight(b) || 0)) {
    pen.lineWidth = isSerious(link.health) || count <= 64 ? 3 : count > MOST_SEPARATE_LINKS ? 2 : 1.2;
    stroke(pen, isSerious(link.health) ? COLOURS.vermilion : link.colour, [], ...segments);
  }
  for (const {title, y} of rows) write(pen, title, 0, y, 'left');
  for (const [name, {x, y, crowd = places.size, isMinor}] of places) {
    const isCrowded = crowd > 16;
    const label = isCrowded ? String(numberIn(name)) : name;
    const [width, tall] = [pen.measureText(label).width + (isCrowded ? 4 : 20), isCrowded ? 16 : 26];
    Object.assign(pen, {fillStyle: '#ffffff', strokeStyle: isMinor ? '#bbbbbb' : '#555555', lineWidth: 1});
    if (crowd > 72 && rows.length && numberIn(name) % 4 !== 0) continue;
    pen.fillRect(x - width / 2, y - tall / 2, width, tall);
    pen.strokeRect(x - width / 2, y - tall / 2, width, tall);
    write(pen, label, x, y, 'center');
  }
  const minor = [...places].find(([, {isMinor}]) => isMinor);
  if (minor) write(pen, `Dark boxes are switches, and pale ones their ${stemOf(minor[0]).toUpperCase()}s.`, 0, height - 8, 'left');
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
  const bundles = [...groupBy(links, link => `${deviceOf(link.near)} ${deviceOf(link.far)}`).values()];
  if (bundles.length > MOST_DRAWN_PAIRS) {
    drawGrid(links, canvas);
  } else {
    drawWiring(bundles, links.length, canvas);
  }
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
  return canvas;
}
