import { defineConfig } from "vite";

/** Tells the service worker which files make up the page, so that it can keep them for offline use. */
const listFilesInServiceWorker = {
  name: "list-files-in-service-worker",
  generateBundle(_, bundle) {
    const assets = Object.keys(bundle).filter((name) => name.startsWith("assets/"));
    const worker = bundle["sw.js"];
    worker.code = worker.code.replace("BUILT_ASSETS", JSON.stringify(assets));
  },
};

export default defineConfig({
  base: "./",
  plugins: [listFilesInServiceWorker],
  build: {
    outDir: "../sync/web/page",
    emptyOutDir: true,
    assetsInlineLimit: 0, // The Content-Security-Policy forbids data: addresses.
    cssCodeSplit: false,
    license: { fileName: "licenses.txt" },
    rolldownOptions: {
      input: { index: "index.html", sw: "src/service-worker/main.ts" },
      output: {
        entryFileNames: ({ name }) => (name === "sw" ? "sw.js" : "assets/[name]-[hash].js"),
      },
    },
  },
});
