// Bundles app.jsx into dist/, with the icons and fonts that Grafana's components ask for.
import { cpSync } from 'node:fs';
import { build } from 'esbuild';

// Neither is used here, and both break the build.
const stubs = {
  name: 'stubs',
  setup(bundler) {
    bundler.onResolve({ filter: /^(monaco-editor|@grafana\/plugin-compat)/ }, ({ path }) => ({ path, namespace: 'x' }));
    bundler.onLoad({ filter: /./, namespace: 'x' }, () => ({ contents: 'module.exports = {}' }));
  },
};

await build({
  entryPoints: ['app.jsx'],
  bundle: true,
  outdir: 'dist',
  logLevel: 'error',
  plugins: [stubs],
  alias: { 'react-router-dom-v5-compat': 'react-router-dom' },
  define: { 'process.env.NODE_ENV': '"production"', global: 'window' },
  banner: { js: 'var process = { env: {} };' },
});
cpSync('index.html', 'dist/index.html');
cpSync('node_modules/@grafana/ui/dist/public/img/icons', 'dist/icons', { recursive: true });
for (const [name, weight] of [['Regular', 400], ['Medium', 500]]) {
  cpSync(`node_modules/@fontsource/inter/files/inter-latin-${weight}-normal.woff2`, `dist/Inter-${name}.woff2`);
}
