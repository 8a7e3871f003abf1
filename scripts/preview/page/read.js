// Reads back from the page what each panel displays.
import { colorManipulator, getFieldDisplayName } from '@grafana/data';

const HUES = ['green', 'orange', 'red'];

// The element's signal colour, as its background or else its text, or null if it has none.
function colourOf(element, theme) {
  const { backgroundColor, color } = getComputedStyle(element);
  const painted = [backgroundColor, color].map((each) => colorManipulator.asHexString(each).toLowerCase());
  const isPainted = (name) => painted.includes(theme.visualization.getColorByName(name).toLowerCase());
  return HUES.find((hue) => ['', 'dark-', 'super-light-'].some((shade) => isPainted(shade + hue))) ?? null;
}

const isOneLine = (element) => element.offsetHeight < 1.5 * parseFloat(getComputedStyle(element).fontSize);

function readStat(box, theme) {
  const [tile, ...others] = [...box.querySelectorAll('[data-stat]')].map((each) => each.firstElementChild);
  const parts = [...tile.firstElementChild.children];
  const [value, note] = parts.reverse();
  return {
    value: value.textContent,
    note: note?.textContent ?? '',
    colour: colourOf(tile, theme) ?? colourOf(value, theme),
    fits: !others.length && parts.every(isOneLine),
  };
}

function readTable(box, theme) {
  const names = [...box.querySelectorAll('[role=columnheader]')].map((header) => header.textContent);
  const readCell = (cell) => ({
    text: cell.textContent,
    colour: colourOf(cell, theme),
    links: Object.fromEntries([...cell.querySelectorAll('a')].map((a) => [a.textContent, a.getAttribute('href')])),
  });
  const rows = [...box.querySelectorAll('[role=row]')].map((row) => [...row.querySelectorAll('[role=gridcell]')]);
  const grid = box.querySelector('[role=grid]');
  return {
    rows: rows.filter(({ length }) => length)
      .map((cells) => Object.fromEntries(cells.map((cell, at) => [names[at], readCell(cell)]))),
    fits: [grid, ...rows.flat()].every((each) => !each || each.scrollWidth <= each.clientWidth + 1),
  };
}

function readGraph(frames) {
  const lines = frames.filter(({ length }) => length);
  const named = (frame) => [getFieldDisplayName(frame.fields[1], frame, lines), frame.fields[1].values];
  return { lines: Object.fromEntries(lines.map(named)), fits: true };
}

export function readPanel({ panel, frames }, theme) {
  const box = document.getElementById(`panel-${panel.id}`);
  const readers = {
    stat: () => readStat(box, theme),
    table: () => readTable(box, theme),
    timeseries: () => readGraph(frames),
    text: () => ({ fits: true }),
  };
  const shown = readers[panel.type]();
  const title = box.querySelector('h2');
  const fits = shown.fits && title.scrollWidth <= title.clientWidth;
  return [title.textContent, { ...shown, fits, type: panel.type, text: box.textContent }];
}
