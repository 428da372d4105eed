import { cache, getRenderingCapabilities, init, RenderingEngine } from "@cornerstonejs/core";
import * as tools from "@cornerstonejs/tools";

import { registerFrameLoader } from "./frames";

const CACHE_BYTES = 2 ** 30;

// Thin clients and virtual desktops emulate WebGL, and a plain canvas is much faster there.
// Cornerstone zooms that canvas wrongly on a scaled display, so such a display keeps WebGL.
init({
  rendering: {
    useCPURendering: getRenderingCapabilities().softwareRasterizer && devicePixelRatio === 1,
    webGlContextCount: 1,
  },
  debug: {},
});
cache.setMaxCacheSize(CACHE_BYTES);
registerFrameLoader();

tools.init();
export const TOOLS = {
  window: tools.WindowLevelTool,
  pan: tools.PanTool,
  zoom: tools.ZoomTool,
  length: tools.LengthTool,
};
Object.values(TOOLS).forEach(tools.addTool);

const MEASUREMENT = "#9be89b";
const { global: defaults } = tools.annotation.config.style.getDefaultToolStyles();
tools.annotation.config.style.setDefaultToolStyles({
  global: {
    ...defaults,
    color: MEASUREMENT,
    textBoxColor: MEASUREMENT,
    textBoxFontFamily: "inherit",
  },
});

export const engine = new RenderingEngine("viewer");
