// Builds the page from its JSON. Text only ever goes in as textContent, so markup in a name stays text.

function element(tag, className = '', text = '') {
  return Object.assign(document.createElement(tag), className ? {className} : {}, {textContent: text});
}

function drawTable({head, rows}, holder) {
  const table = holder.appendChild(element('div', 'scroll')).appendChild(element('table'));
  const styles = head.map((_, n) => n > 0 && rows.every(row => /^(-?[\d.,]+(e[-+]?\d+)?(%| \S+)?)?$/.test(row[n])) ? 'number' : '');
  table.insertRow().append(...head.map((text, n) => element('th', styles[n], text)));
  for (const row of rows) table.insertRow().append(...row.map((text, n) => element('td', styles[n], text)));
}

// A picture of the canvas under its title, on white.
function save(canvas, title, name) {
  const scale = canvas.width / canvas.clientWidth;
  const lines = wrapped(title, canvas.clientWidth / 9);
  const top = (12 + 20 * lines.length) * scale;
  const picture = Object.assign(element('canvas'), {width: canvas.width, height: canvas.height + top});
  const pen = picture.getContext('2d');
  Object.assign(pen, {fillStyle: '#ffffff'}).fillRect(0, 0, picture.width, picture.height);
  Object.assign(pen, {fillStyle: '#1b1f23', font: `bold ${15 * scale}px system-ui, sans-serif`});
  lines.forEach((line, n) => pen.fillText(line, 8 * scale, 20 * (n + 1) * scale));
  pen.drawImage(canvas, 0, top);
  Object.assign(element('a'), {href: picture.toDataURL(), download: `${name}.png`}).click();
}

function addFigure({id, title, caption, body}, holder) {
  const figure = holder.appendChild(element('figure', body.kind));
  if (!document.getElementById(id)) figure.id = id;
  const heading = figure.appendChild(element('h3', '', body.kind === 'plot' ? '' : title));
  if (body.kind === 'plot') {
    heading.appendChild(element('a', '', title)).href = `#${figure.id ||= `${id}-${document.querySelectorAll('figure').length}`}`;
    heading.onclick = event => {
      if (!figure.matches(':target')) return;
      event.preventDefault();
      location.hash = '#all';
    };
  }
  if (caption) figure.append(element('p', 'caption', caption));
  if (body.kind === 'table') return drawTable(body, figure);
  let canvas;
  if (body.kind === 'fabric') {
    canvas = drawFabric(body, fullLoad, figure);
  } else {
    canvas = figure.appendChild(element('div', 'chart')).appendChild(element('canvas'));
    Object.assign(canvas, {role: 'img', ariaLabel: title});
    (body.kind === 'plot' ? drawPlot : drawShares)(body, canvas);
  }
  figure.appendChild(element('button', '', 'Save')).onclick = () => save(canvas, title, id);
}

const page = JSON.parse(document.getElementById('page').textContent);
const bodies = page.sections.flatMap(section => section.figures.map(figure => figure.body));
const fullLoad = fullLoadOf(bodies.filter(body => body.kind === 'fabric'));
document.title = page.title;
document.body.append(element('h1', '', page.title));
for (const {subject, text} of page.findings) {
  document.body.appendChild(element('p', 'finding')).append(element('b', '', subject && `${subject}: `), text);
}
for (const {title, figures} of page.sections) {
  document.body.append(element('h2', '', title));
  const holder = document.body.appendChild(element('div', 'figures'));
  for (const figure of figures) addFigure(figure, holder);
}
