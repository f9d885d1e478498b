// Turns a diagram's or a chart's source into SVG. As a worker it has no page to touch, its policy (headers.py) gives it
// no network, and it can be stopped.
const FONT = "Arial, sans-serif";
const CHART_HEIGHT = 280;
const PALETTES = {
  light: { page: "#ffffff", text: "#1a1f1d", muted: "#5e6661", line: "#e5e6e0", accent: "#0d6e62", soft: "#e3f1ed" },
  dark: { page: "#202322", text: "#e8ebe8", muted: "#a0a9a4", line: "#3a403d", accent: "#62cfbb", soft: "#18332e" },
};
const SERIES = ["#2a9d8f", "#e0a030", "#5b8def", "#e76f51", "#9b72cf", "#7cb342", "#d9669f", "#4db6d6", "#a1887f", "#8d9691"];

const numbered = (name, first) => Object.fromEntries(SERIES.map((colour, index) => [name + (first + index), colour]));

async function loadMermaid() {
  await import("../../vendor/mermaid/mermaid.min.js");
  return async ({ source, theme }) => {
    const { page, text, muted, line, accent, soft } = PALETTES[theme];
    const themeVariables = {
      ...{ darkMode: theme === "dark", background: page, textColor: text, lineColor: muted, fontSize: "14px", fontFamily: FONT },
      ...{ primaryColor: soft, primaryTextColor: text, primaryBorderColor: accent, secondaryColor: line, tertiaryColor: page },
      ...{ edgeLabelBackground: page, clusterBorder: line, noteBkgColor: line, noteTextColor: text, noteBorderColor: muted },
      ...{ ...numbered("pie", 1), pieStrokeColor: page, pieOuterStrokeColor: page, xyChart: { plotColorPalette: SERIES.join() } },
    };
    mermaid.initialize({ theme: "base", themeVariables, fontFamily: FONT, securityLevel: "strict" });
    const { svg, width, height } = await mermaid.render("diagram", source);
    return { svg, width, height };
  };
}

function chartStyle({ page, text, muted, line }, width, crowded) {
  const labels = { labelColor: muted, titleColor: text, labelFontSize: 12, titleFontSize: 12, titleFontWeight: 500 };
  return {
    background: page,
    font: FONT,
    view: { stroke: null, continuousWidth: width, continuousHeight: CHART_HEIGHT },
    axis: { ...labels, gridColor: line, domainColor: line, tickColor: line },
    axisXDiscrete: { labelAngle: crowded ? -40 : 0 },
    legend: labels,
    header: labels,
    title: { color: text, subtitleColor: muted, fontSize: 14, anchor: "start", offset: 14 },
    mark: { color: SERIES[0] },
    text: { color: text },
    range: { category: SERIES },
  };
}

async function loadVega() {
  await import("../../vendor/vega/vega.min.js");
  const [{ expressionInterpreter }] = await Promise.all([
    import("../../vendor/vega-interpreter/vega-interpreter.js"),
    import("../../vendor/vega-lite/vega-lite.min.js"),
  ]);
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  vega.textMetrics.width = (item, text) => Object.assign(ruler, { font: vega.font(item) }).measureText(text).width;

  return async ({ source, theme, width }) => {
    const spec = JSON.parse(source);
    const { row, column, facet } = spec.encoding ?? {};
    const isOnePlot = (spec.mark || spec.layer) && !(row || column || facet);
    const size = isOnePlot && { width, autosize: { type: "fit-x", contains: "padding" } };
    const labels = [...new Set([spec.data?.values].flat().map((values) => String(values?.[spec.encoding?.x?.field])))];
    const crowded = !isOnePlot || labels.some((label) => vega.textMetrics.width({ fontSize: 12, font: FONT }, label) > (0.7 * width) / labels.length);
    const compiled = vegaLite.compile({ ...spec, ...size }, { config: chartStyle(PALETTES[theme], isOnePlot ? width : 200, crowded) }).spec;
    // Vega would go on, and draw an empty chart as if it were the answer.
    let failure = compiled.data?.some(({ url }) => url) && Object.assign(new Error(), { name: "address" });
    const loader = { load: async () => "[]", sanitize: async () => ({ href: "" }) };
    const logger = vega.logger(vega.Error, undefined, (method, level, [error]) => (failure ||= error));
    const options = { expr: expressionInterpreter, renderer: "none", loader, logger };
    const view = new vega.View(vega.parse(compiled, null, { ast: true }), options);
    const svg = await view.toSVG().finally(() => view.finalize());
    if (failure) throw failure;
    const [, drawnWidth, height] = svg.match(/ viewBox="0 0 ([\d.]+) ([\d.]+)"/).map(Number);
    return { svg, width: drawnWidth, height, description: [spec.title?.text ?? spec.title, spec.description].filter(Boolean).join(". ") };
  };
}

const LIBRARIES = { mermaid: loadMermaid, "vega-lite": loadVega };

onmessage = async ({ data: job }) => {
  try {
    const draw = await LIBRARIES[job.language]();
    postMessage({ started: true });
    postMessage({ drawing: { ...(await draw(job)), background: PALETTES[job.theme].page } });
  } catch (error) {
    postMessage({ error: { name: error.name, message: String(error.message ?? error) } });
  }
};
