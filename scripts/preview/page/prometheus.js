// A stand-in for Grafana's Prometheus data source: it runs queries, and shapes the answers into the same frames.
import { rangeUtil, renderLegendFormat, toDataFrame } from '@grafana/data';

// The data source's default, which most users never change, whatever their real scrape interval is.
const SCRAPE_INTERVAL = '15s';

async function ask(path, parameters, method = 'POST') {
  const form = new URLSearchParams(parameters);
  const sent = method === 'GET' ? fetch(`/api/v1/${path}?${form}`) : fetch(`/api/v1/${path}`, { method, body: form });
  const answer = await (await sent).json();
  if (answer.status !== 'success') throw new Error(answer.error);
  return answer.data;
}

const inString = (text) => text.replace(/["\\]/g, '\\$&');
const inPattern = (text) => inString(text.replace(/[\\$^*{}[\]+?.()|]/g, '\\$&'));

function formatVariable(value, variable) {
  if (!variable.multi && !variable.includeAll) return inString(String(value));
  const patterns = [value].flat().map(inPattern);
  return patterns.length === 1 ? patterns[0] : `(${patterns.join('|')})`;
}

const secondsOf = (range) => [range.from.valueOf() / 1000, range.to.valueOf() / 1000];

async function run(target, view, width) {
  const [from, to] = secondsOf(view.range);
  const least = rangeUtil.intervalToSeconds(target.interval || SCRAPE_INTERVAL);
  const step = Math.max(least, rangeUtil.calculateInterval(view.range, width).intervalMs / 1000);
  const timed = target.expr
    .replaceAll('$__rate_interval', `${Math.max(step + least, 4 * least)}s`)
    .replaceAll('$__interval', `${step}s`)
    .replaceAll('$__range', `${Math.round(to - from)}s`);
  const query = view.interpolate(timed, undefined, formatVariable);
  const aligned = (time) => Math.floor(time / step) * step;
  const { result } = await (target.instant
    ? ask('query', { query, time: to })
    : ask('query_range', { query, start: aligned(from), end: aligned(to), step }));
  const series = result.map(({ metric, value, values }) => ({
    labels: metric,
    points: (values ?? [value]).map(([time, number]) => [time * 1000, Number(number.replace('Inf', 'Infinity'))]),
  }));
  return { target, step, series };
}

function seriesFrames({ target, step, series }, view) {
  const { refId } = target;
  if (!series.length) return [{ refId, fields: [], length: 0 }];
  return series.map(({ labels, points }) => {
    const config = { displayNameFromDS: renderLegendFormat(view.interpolate(target.legendFormat), labels) };
    const fields = [
      { name: 'Time', type: 'time', config: { interval: step * 1000 }, values: points.map(([time]) => time) },
      { name: labels.__name__ ?? 'Value', type: 'number', labels, config, values: points.map(([, value]) => value) },
    ];
    return toDataFrame({ refId, fields });
  });
}

function tableFrame({ target: { refId }, series }, alone) {
  if (alone && !series.length) return { refId, fields: [], length: 0 };
  const names = new Set(series.flatMap(({ labels }) => Object.keys(labels).sort()));
  const column = (name, type, read) => ({ name, type, config: {}, values: series.map(read) });
  const fields = [
    column('Time', 'time', ({ points }) => points[0][0]),
    ...[...names].map((name) => column(name, 'string', ({ labels }) => labels[name] ?? '')),
    column(alone ? 'Value' : `Value #${refId}`, 'number', ({ points }) => points[0][1]),
  ];
  return toDataFrame({ refId, fields });
}

export async function panelFrames(panel, view, width) {
  const answers = await Promise.all((panel.targets ?? []).map((target) => run(target, view, width)));
  return answers.flatMap((answer) =>
    answer.target.format === 'table' ? tableFrame(answer, answers.length === 1) : seriesFrames(answer, view));
}

// Points above zero that are at most a step apart make one event.
export async function annotationEvents(annotation, view) {
  const { step, series } = await run({ expr: annotation.expr, interval: annotation.step }, view, innerWidth);
  return series.flatMap(({ labels, points }) => {
    const [title, text] = [annotation.titleFormat, annotation.textFormat].map((it) => renderLegendFormat(it, labels));
    const events = [];
    for (const [time] of points.filter(([, value]) => value > 0)) {
      if (events.at(-1)?.end >= time - step * 1000) events.at(-1).end = time;
      else events.push({ title, text, start: time, end: time, colour: annotation.iconColor });
    }
    return events;
  });
}

export async function variableOptions(variable, view) {
  const [, selector, label] = variable.query.match(/^label_values\((.+), (\w+)\)$/);
  const [start, end] = secondsOf(view.range);
  const match = view.interpolate(selector, undefined, formatVariable);
  return ask(`label/${label}/values`, { 'match[]': match, start, end }, 'GET');
}
