// Plots and shares, drawn by Chart.js.
'use strict';

// Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in shape and dash as well.
const COLOURS = {
  blue: '#0072b2', vermilion: '#d55e00', green: '#009e73', orange: '#e69f00',
  purple: '#cc79a7', sky: '#56b4e9', black: '#222222', yellow: '#f0e442',
};
const SHAPES = ['circle', 'triangle', 'rect', 'rectRot', 'star', 'crossRot', 'cross'];
const DASHES = [[], [7, 3], [2, 3]];
const MOST_SHAPES_ON_A_LINE = 40;

// Use is in blues and loss is warm. Neighbours differ in lightness or hatching too.
const PARTS = {
  payload: [COLOURS.blue], flags: [COLOURS.blue, 'hatched'], headers: [COLOURS.sky],
  requests_and_responses: [COLOURS.black], framing: [COLOURS.green], coding: ['#999999'], replay: [COLOURS.vermilion],
  credit_stall: [COLOURS.yellow], replay_stall: [COLOURS.orange, 'hatched'],
  lanes_off: [COLOURS.black, 'hatched'], idle: ['#ececec'],
  masked: ['#dddddd'], corrected: [COLOURS.sky], slowed: [COLOURS.orange, 'hatched'],
  failed: [COLOURS.vermilion], silently_corrupted: [COLOURS.black],
};

Object.assign(Chart.defaults, {animation: false, maintainAspectRatio: false, color: '#333333', devicePixelRatio: Math.max(2, devicePixelRatio)});
Object.assign(Chart.defaults.font, {family: 'system-ui, sans-serif', size: 12});

function formatNumber(value) {
  const size = Math.abs(value);
  if (size >= 1e6 || (size > 0 && size < 1e-3)) return Number(value.toPrecision(3)).toExponential().replace('+', '');
  return value.toLocaleString('en-US', {maximumSignificantDigits: 5});
}

function hatching(colour) {
  const tile = Object.assign(document.createElement('canvas'), {width: 6, height: 6});
  const pen = tile.getContext('2d');
  pen.fillStyle = colour;
  pen.fillRect(0, 0, 6, 6);
  pen.fillStyle = '#ffffff';
  for (let n = 0; n < 6; ++n) pen.fillRect(n, 5 - n, 1, 1);
  return pen.createPattern(tile, 'repeat');
}

function stroke(pen, colour, dash, ...segments) {
  pen.save();
  pen.strokeStyle = colour;
  pen.setLineDash(dash);
  pen.beginPath();
  for (const [x1, y1, x2, y2] of segments) {
    pen.moveTo(x1, y1);
    pen.lineTo(x2, y2);
  }
  pen.stroke();
  pen.restore();
}

const intervalsPlugin = {
  afterDatasetsDraw(chart) {
    for (const {index, data: shapes} of chart.getSortedVisibleDatasetMetas()) {
      const {data, borderColor, type} = chart.data.datasets[index];
      data.forEach(({interval}, n) => {
        if (!interval) return;
        const x = shapes[n].x;
        const [low, high] = interval.map(y => Math.min(chart.chartArea.bottom, chart.scales.y.getPixelForValue(y)));
        stroke(chart.ctx, type === 'bar' ? COLOURS.black : borderColor, [],
               [x, low, x, high], [x - 4, low, x + 4, low], [x - 4, high, x + 4, high]);
      });
    }
  },
};

// Each label goes into the first row above the plot that has room for it.
const MARK_ROWS = 3;
const marksPlugin = marks => ({
  afterDatasetsDraw({ctx: pen, chartArea: area, scales, width}) {
    const rowEnds = [];
    pen.save();
    Object.assign(pen, {font: '11px system-ui, sans-serif', fillStyle: COLOURS.black, textBaseline: 'bottom'});
    for (const {value, label} of marks) {
      const x = scales.x.getPixelForValue(value);
      const length = pen.measureText(label).width;
      const left = Math.max(0, Math.min(x + 3, width - length));
      const row = [...Array(MARK_ROWS).keys()].find(n => (rowEnds[n] ?? 0) <= left);
      stroke(pen, COLOURS.black, [3, 3], [x, area.top, x, area.bottom]);
      if (row === undefined) continue;
      stroke(pen, COLOURS.black, [], [x, area.top - 13 * (row + 1), x, area.top - 13 * row]);
      pen.fillText(label, left, area.top - 1 - 13 * row);
      rowEnds[row] = left + length + 8;
    }
    pen.restore();
  },
});

// Powers of ten, with 2 and 5 between them where there are few.
function decadeTicks({min, max}) {
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max * 1.001; ++power) {
    for (const digit of max / min > 1000 ? [1] : [1, 2, 5]) ticks.push({value: Number(`${digit}e${power}`)});
  }
  return ticks.filter(({value}) => value >= min * 0.999 && value <= max * 1.001);
}

// Chart.js thins ticks out as if they were evenly spaced, which a sweep's values are not. If they do not all have
// room, plain numbers give way to round ones, and others are thinned by an even step.
function roomyTicks({ticks: all, logarithmic}, scale) {
  const ticks = all.filter(({value}) => value >= scale.min && value <= scale.max);
  const place = logarithmic ? Math.log : Number;
  const pixels = ((scale.isHorizontal() ? scale.maxWidth : scale.maxHeight) - 80) / (place(scale.max) - place(scale.min));
  const reach = ({label}) => scale.isHorizontal() ? 4 + 3.7 * label.length : 8;
  const fit = some => some.slice(1).every((tick, n) => (place(tick.value) - place(some[n].value)) * pixels >= reach(some[n]) + reach(tick));
  if (!fit(ticks) && ticks.every(({value, label}) => Number(label) === value)) return logarithmic ? decadeTicks(scale) : scale.ticks;
  for (let step = 1;; ++step) {
    const kept = ticks.filter((_, n) => n % step === 0);
    if (fit(kept)) return kept.map(({value}) => ({value}));
  }
}

// All the numbers of an axis are written alike.
function tickLabel(value, ticks) {
  const sizes = ticks.map(tick => Math.abs(tick.value)).filter(size => size > 0);
  const isExtreme = Math.max(...sizes) >= 1e6 || Math.min(...sizes) < 1e-3;
  return isExtreme && value !== 0 ? Number(value.toPrecision(3)).toExponential().replace('+', '') : formatNumber(value);
}

function wrapped(text, letters) {
  return text.split(' ').reduce((lines, word) => {
    const longer = `${lines.at(-1)} ${word}`;
    return lines.length && longer.length <= letters ? [...lines.slice(0, -1), longer] : [...lines, word];
  }, []);
}

const nameOn = (axis, value) => axis.ticks.find(tick => tick.value === value)?.label ?? formatNumber(value);

function scaleOf(axis, letters) {
  const own = value => axis.ticks.find(tick => tick.value === value)?.label;
  const labelOf = (value, all) => all.every(tick => own(tick.value)) ? own(value) : tickLabel(value, all);
  const scale = {
    type: axis.logarithmic ? 'logarithmic' : 'linear',
    title: {display: true, text: wrapped(axis.label, letters)},
    ticks: {callback: (value, _, all) => labelOf(value, all), includeBounds: false, maxRotation: 0, autoSkipPadding: 10},
    grid: {color: '#ececec'},
  };
  if (axis.ticks.length) {
    scale.afterBuildTicks = built => { built.ticks = roomyTicks(axis, built); };
    scale.ticks.autoSkip = false;
  } else if (axis.logarithmic) {
    scale.afterBuildTicks = built => { built.ticks = decadeTicks(built); };
  }
  return scale;
}

function datasetOf({label, style, points}, n) {
  const colour = Object.values(COLOURS)[n % 7];
  const common = {label, data: points, borderColor: colour, backgroundColor: colour};
  if (style === 'bars') return {...common, type: 'bar', maxBarThickness: 64, backgroundColor: n % 2 ? hatching(colour) : colour};
  const isCrowded = points.length > MOST_SHAPES_ON_A_LINE;
  return {
    ...common,
    clip: 6,
    order: style === 'steps' ? -n : n,
    showLine: style === 'joined' || style === 'steps',
    stepped: style === 'steps',
    borderWidth: style === 'rings' ? 1 : 2,
    borderDash: DASHES[n % DASHES.length],
    backgroundColor: style === 'rings' ? 'transparent' : colour,
    pointStyle: SHAPES[(n + 2 * Math.floor(n / 7)) % SHAPES.length],
    pointRadius: style === 'steps' || (style === 'joined' && isCrowded) ? 0 : 3.5,
  };
}

function drawPlot(plot, canvas) {
  const points = plot.lines.flatMap(line => line.points);
  const extreme = (pick, values) => values.reduce((a, b) => pick(a, b), values[0]);
  const xs = points.map(point => point.x);
  const highest = extreme(Math.max, points.map(point => point.interval?.[1] ?? point.y));
  const lowest = extreme(Math.min, points.map(point => point.y));
  // The legend adds to the height, and takes none from the plot.
  const legendPixels = plot.lines.reduce((sum, {label}) => sum + (label ? 34 + 6.5 * label.length : 0), 0);
  canvas.parentNode.style.height = `${290 + 20 * Math.ceil(legendPixels / 480) + (plot.legend ? 20 : 0)}px`;
  const hasBars = plot.lines.some(line => line.style === 'bars');

  const x = {...scaleOf(plot.x, 70), min: extreme(Math.min, xs), max: extreme(Math.max, xs)};
  if (hasBars) {
    Object.assign(x, {type: 'category', labels: plot.x.ticks.map(tick => tick.label), grid: {display: false}});
    for (const key of ['afterBuildTicks', 'ticks', 'min', 'max']) delete x[key];
  }
  const y = plot.y.logarithmic ? {...scaleOf(plot.y, 36), min: lowest / (hasBars ? 10 : 1.5), max: highest * 1.5}
                               : {...scaleOf(plot.y, 36), beginAtZero: true};
  if (points.every(point => Number.isInteger(point.y))) y.ticks.precision = 0;
  const describe = ({dataset, raw}) =>
      `${dataset.label ? `${dataset.label}: ` : ''}${nameOn(plot.y, raw.y)} at ${nameOn(plot.x, raw.x)}` +
      (raw.interval ? ` (${raw.interval.map(formatNumber).join(' to ')})` : '');
  return new Chart(canvas, {
    type: hasBars ? 'bar' : 'scatter',
    data: {datasets: plot.lines.map(datasetOf)},
    options: {
      parsing: false,
      scales: {x, y},
      layout: {padding: {top: 13 * Math.min(MARK_ROWS, plot.marks.length) + 4, right: 8}},
      interaction: {mode: 'nearest', intersect: false},
      plugins: {
        legend: {
          display: plot.lines.some(line => line.label),
          position: 'bottom',
          title: {display: Boolean(plot.legend), text: plot.legend, font: {weight: 'bold'}},
          labels: {
            ...{bars: {}, steps: {boxHeight: 0}}[plot.lines[0].style] ?? {usePointStyle: true, boxWidth: 8, boxHeight: 8},
            filter: ({datasetIndex}) => plot.lines[datasetIndex].points.length > 0,
            sort: (a, b) => a.datasetIndex - b.datasetIndex,
          },
        },
        tooltip: {callbacks: {title: () => '', label: describe}},
      },
    },
    plugins: [intervalsPlugin, marksPlugin(plot.marks)],
  });
}

function drawShares(shares, canvas) {
  canvas.parentNode.style.height = `${100 + 34 * shares.bars.length}px`;
  const datasets = shares.parts.map(({key, label, percents}) => {
    const [colour, isHatched] = PARTS[key];
    return {label, data: percents, backgroundColor: isHatched ? hatching(colour) : colour};
  });
  return new Chart(canvas, {
    type: 'bar',
    data: {labels: shares.bars.map(label => wrapped(label, 36)), datasets},
    options: {
      indexAxis: 'y',
      scales: {
        x: {stacked: true, min: 0, max: 100, title: {display: true, text: shares.axis}},
        y: {stacked: true, grid: {display: false}, ticks: {autoSkip: false}},
      },
      plugins: {
        legend: {position: 'bottom', labels: {boxWidth: 20}},
        tooltip: {callbacks: {label: ({dataset, raw}) => `${dataset.label}: ${raw.toFixed(1)}%`}},
      },
    },
  });
}
