// Runs Grafana's transformations and field options. Its libraries ship with empty registries, which are filled here.
import * as data from '@grafana/data';
import { lastValueFrom } from 'rxjs';

data.standardTransformersRegistry.setInit(() => {
  const byId = new Map(Object.values(data.standardTransformers).map((each) => [each.id, each]));
  return [...byId].map(([id, each]) => ({ id, name: each.name, transformation: () => Promise.resolve(each) }));
});

const always = () => true;
const numeric = (field) => field.type === 'number';
const unchanged = data.identityOverrideProcessor;
const STANDARD = [
  ['displayName', data.displayNameOverrideProcessor, always],
  // As in Grafana, a default unit reaches text columns too.
  ['unit', data.stringOverrideProcessor, always],
  ['min', data.numberOverrideProcessor, numeric],
  ['max', data.numberOverrideProcessor, numeric],
  ['decimals', data.numberOverrideProcessor, numeric],
  ['noValue', data.stringOverrideProcessor, always],
  ['links', data.dataLinksOverrideProcessor, always],
  ['color', unchanged, always],
  ['mappings', data.valueMappingsOverrideProcessor, always],
  ['thresholds', data.thresholdsOverrideProcessor, always],
].map(([id, process, shouldApply]) => ({ id, path: id, name: id, process, shouldApply }));

// For each kind of panel, the custom options that the dashboards use, with Grafana's defaults.
const CUSTOM = {
  table: {
    align: 'auto',
    cellOptions: { type: 'auto' },
    inspect: false,
    minWidth: 150,
    width: undefined,
    wrapHeaderText: false,
  },
  timeseries: {
    axisSoftMax: undefined,
    drawStyle: 'line',
    fillOpacity: 0,
    lineInterpolation: 'linear',
    lineWidth: 1,
    pointSize: 5,
    showPoints: 'auto',
    spanNulls: false,
    stacking: undefined,
    thresholdsStyle: undefined,
  },
};

function registryOf(type) {
  const custom = Object.keys(CUSTOM[type] ?? {}).map((path) => (
    { id: `custom.${path}`, path, name: path, isCustom: true, process: unchanged, shouldApply: always }));
  return new data.FieldConfigOptionsRegistry(() => [...STANDARD, ...custom]);
}

// Grafana skips what it does not know in silence, which would hide a misspelling.
function refuseUnknown(panel, registry) {
  const { defaults: { custom = {}, ...standard }, overrides } = panel.fieldConfig;
  const overridden = overrides.flatMap(({ properties }) => properties.map(({ id }) => id));
  const options = [...Object.keys(standard), ...Object.keys(custom).map((path) => `custom.${path}`), ...overridden];
  options.forEach((id) => registry.get(id));
  overrides.forEach(({ matcher }) => data.fieldMatchers.get(matcher.id));
  panel.transformations?.forEach(({ id }) => data.standardTransformersRegistry.get(id));
}

export function withDefaults(panel) {
  const fieldConfig = { defaults: {}, overrides: [], ...structuredClone(panel.fieldConfig) };
  const { defaults } = fieldConfig;
  if (defaults.thresholds) defaults.thresholds.steps[0].value = -Infinity;
  if (CUSTOM[panel.type]) defaults.custom = { ...CUSTOM[panel.type], ...defaults.custom };
  return { ...panel, fieldConfig };
}

export async function prepared(frames, panel, view) {
  const fieldConfigRegistry = registryOf(panel.type);
  refuseUnknown(panel, fieldConfigRegistry);
  return data.applyFieldOverrides({
    data: await lastValueFrom(data.transformDataFrame(panel.transformations ?? [], frames)),
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry,
    replaceVariables: view.interpolate,
    theme: view.theme,
    timeZone: view.timeZone,
  });
}
