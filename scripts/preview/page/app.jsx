// A stand-in for Grafana's dashboard page. `draw` shows a dashboard, and returns what it displays.
import { createTheme, ThemeContext } from '@grafana/data';
import * as scenes from '@grafana/scenes';
import { GlobalStyles, PanelChrome } from '@grafana/ui';
import React from 'react';
import { flushSync } from 'react-dom';
import { createRoot } from 'react-dom/client';
import { prepared, withDefaults } from './fields.js';
import { PANELS } from './panels.jsx';
import { annotationEvents, panelFrames, variableOptions } from './prometheus.js';
import { readPanel } from './read.js';

const [MARGIN, HEADER, ROW, GAP] = [16, 52, 30, 8];
let root;

function viewOf(dashboard, { from, to, chosen, mode }) {
  const timeZone = dashboard.timezone || 'browser';
  const $timeRange = new scenes.SceneTimeRange({ from, to, timeZone });
  const variables = dashboard.templating.list.map(({ name, label, multi, includeAll, allValue, current }) => {
    const value = chosen[name] ?? current.value;
    const text = [value].flat().join(' + ').replace('$__all', 'All');
    return new scenes.CustomVariable({ name, label, isMulti: multi, includeAll, allValue, value, text });
  });
  const $variables = new scenes.SceneVariableSet({ variables });
  const scene = new scenes.EmbeddedScene({ $timeRange, $variables, body: new scenes.SceneCanvasText({ text: '' }) });
  const interpolate = (text, scoped, format) => scenes.sceneGraph.interpolate(scene, text, scoped, format);
  return { range: $timeRange.state.value, timeZone, variables, interpolate, theme: createTheme({ colors: { mode } }) };
}

function boxOf({ x, y, w, h }) {
  const column = (innerWidth - 2 * MARGIN + GAP) / 24;
  const [left, top] = [MARGIN + x * column, HEADER + y * (ROW + GAP)];
  return { left, top, width: Math.round(w * column - GAP), height: h * (ROW + GAP) - GAP };
}

async function load(written, view) {
  const [panel, box] = [withDefaults(written), boxOf(written.gridPos)];
  return { panel, box, frames: await prepared(await panelFrames(panel, view, box.width), panel, view) };
}

function Panel({ panel, box, frames, view }) {
  const Content = PANELS[panel.type];
  return (
    <div id={`panel-${panel.id}`} style={{ position: 'absolute', ...box }}>
      <PanelChrome title={view.interpolate(panel.title)} description={panel.description} width={box.width}
        height={box.height} padding={['stat', 'table'].includes(panel.type) ? 'none' : 'md'}>
        {(width, height) => <Content {...{ panel, frames, view, width, height }} />}
      </PanelChrome>
    </div>
  );
}

function Page({ title, loaded, view }) {
  const { background, text } = view.theme.colors;
  const height = MARGIN + Math.max(...loaded.map(({ box }) => box.top + box.height));
  const choices = view.variables.map(({ state }) => `${state.label}: ${state.text}`).join(' · ');
  return (
    <ThemeContext.Provider value={view.theme}>
      <GlobalStyles />
      <div id="dashboard" style={{ position: 'relative', background: background.canvas, height }}>
        <div style={{ display: 'flex', gap: MARGIN, padding: MARGIN, whiteSpace: 'nowrap' }}>
          <b>{title}</b>
          <span style={{ flex: 1, overflow: 'hidden', color: text.secondary }}>{choices}</span>
          <span style={{ color: text.secondary }}>Preview, not a Grafana server</span>
        </div>
        {loaded.map((each) => <Panel key={each.panel.id} {...each} view={view} />)}
      </div>
    </ThemeContext.Provider>
  );
}

const nextFrame = () => new Promise(requestAnimationFrame);

// Graphs and tables measure themselves, and then draw again.
async function settled(element) {
  for (let last = null, quiet = 0; quiet < 2; last = element.innerHTML) {
    await nextFrame();
    quiet = last === element.innerHTML ? quiet + 1 : 0;
  }
}

window.draw = async (dashboard, options) => {
  const view = viewOf(dashboard, options);
  const queried = dashboard.templating.list.filter(({ type }) => type === 'query');
  const [loaded, events, offered] = await Promise.all([
    dashboard.panels.map((panel) => load(panel, view)),
    dashboard.annotations.list.map((annotation) => annotationEvents(annotation, view)),
    queried.map(async (variable) => [variable.name, await variableOptions(variable, view)]),
    // Text is measured to size it.
    [400, 500].map((weight) => document.fonts.load(`${weight} 14px Inter`)),
  ].map((promises) => Promise.all(promises)));
  view.events = events.flat();

  const element = document.getElementById('root');
  root?.unmount();
  root = createRoot(element);
  flushSync(() => root.render(<Page title={dashboard.title} loaded={loaded} view={view} />));
  await settled(element);
  return {
    panels: Object.fromEntries(loaded.map((each) => readPanel(each, view.theme))),
    events: view.events,
    offered: Object.fromEntries(offered),
  };
};
