// Stand-ins for Grafana's panel plugins. Each hands its options to the component that the plugin uses.
import * as data from '@grafana/data';
import { BigValue, TimeSeries, VizRepeater } from '@grafana/ui';
import { TableNG } from '@grafana/ui/unstable';
import React from 'react';

function Empty({ panel, view }) {
  const color = view.theme.colors.text.secondary;
  const style = { display: 'grid', placeItems: 'center', textAlign: 'center', height: '100%', fontSize: 18, color };
  return <div style={style}>{panel.fieldConfig.defaults.noValue ?? 'No data'}</div>;
}

function Stat({ panel: { options, fieldConfig }, frames, view, width, height }) {
  const { theme, timeZone, interpolate: replaceVariables } = view;
  const { reduceOptions, colorMode, graphMode, justifyMode, textMode, text } = options;
  const values = data.getFieldDisplayValues(
    { data: frames, fieldConfig, reduceOptions, replaceVariables, theme, timeZone });
  const one = ({ value, ...layout }) => (
    <div data-stat>
      <BigValue {...layout} {...{ colorMode, graphMode, justifyMode, textMode, text, theme }}
        value={value.display} disableWideLayout={!options.wideLayout} />
    </div>
  );
  return (
    <VizRepeater source={frames} renderCounter={0} getValues={() => values} renderValue={one} autoGrid itemSpacing={3}
      getAlignmentFactors={data.getDisplayValueAlignmentFactors} orientation={options.orientation}
      width={width} height={height} />
  );
}

function drawEvents(plot, view) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.setLineDash([5, 5]);
  for (const event of view.events) {
    const [left, right] = [event.start, event.end].map((time) => plot.valToPos(time, 'x', true));
    ctx.strokeStyle = view.theme.visualization.getColorByName(event.colour);
    ctx.fillStyle = data.colorManipulator.alpha(ctx.strokeStyle, 0.1);
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.beginPath();
    for (const x of new Set([left, right])) {
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
    }
    ctx.stroke();
  }
  ctx.restore();
}

function Graph({ panel, frames, view, width, height }) {
  const bounds = { refFieldPseudoMin: +view.range.from, refFieldPseudoMax: +view.range.to };
  const lines = frames.filter(({ length }) => length)
    .map((frame) => data.applyNullInsertThreshold({ frame, ...bounds }));
  if (!lines.length) return <Empty panel={panel} view={view} />;
  data.cacheFieldDisplayNames(lines);
  // This older graph picks its first line's colour before it has the name, so it would differ from the legend's.
  for (const { fields: [, field] } of lines) {
    field.config.color = { mode: 'fixed', fixedColor: data.getFieldSeriesColor(field, view.theme).color };
  }
  const annotate = (builder) => {
    if (!builder.annotated) builder.addHook('draw', (plot) => drawEvents(plot, view));
    builder.annotated = true;
    return null;
  };
  return (
    <TimeSeries frames={lines} structureRev={1} timeRange={view.range} timeZone={view.timeZone}
      legend={panel.options.legend} options={panel.options} width={width} height={height}>{annotate}</TimeSeries>
  );
}

function Table({ panel, frames, view, width, height }) {
  if (frames.length > 1) throw new Error(`${panel.title} has ${frames.length} frames, and Grafana would show one`);
  if (!frames[0]?.fields.length) return <Empty panel={panel} view={view} />;
  data.cacheFieldDisplayNames(frames);
  const { showHeader, cellHeight, sortBy } = panel.options;
  // Without virtualization, the rows that are scrolled out of sight can be read too.
  return (
    <TableNG data={frames[0]} structureRev={1} timeRange={view.range} noValue={panel.fieldConfig.defaults.noValue}
      noHeader={!showHeader} enableVirtualization={false} {...{ cellHeight, sortBy, width, height }} />
  );
}

function Text({ panel, view }) {
  const html = data.renderTextPanelMarkdown(view.interpolate(panel.options.content));
  return <div className="markdown-html" dangerouslySetInnerHTML={{ __html: html }} />;
}

export const PANELS = { stat: Stat, timeseries: Graph, table: Table, text: Text };
