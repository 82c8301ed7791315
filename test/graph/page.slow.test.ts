import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { renderGraph } from "../../src/cli/graph/index.ts";
import { at, everywhere, fan, fleet, HOSTILE, providers, runOf } from "./plans.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: process.env.TEARDOWN_CHROMIUM ?? "/usr/bin/chromium" });
});
afterAll(() => browser?.close());

/** Opens a drawing from a file, offline. `incidents` has each error, dialog and further request. */
async function open(input: Parameters<typeof renderGraph>[0], format: "html" | "svg" = "html") {
  const file = join(process.env.HOME!, `drawing.${format}`);
  writeFileSync(file, renderGraph(input, format));
  const page = await browser.newPage({ offline: true, viewport: { width: 1440, height: 900 } });
  onTestFinished(() => page.close());
  // The test has its own limit, and a busy machine must not fail it.
  page.setDefaultTimeout(0);
  const url = pathToFileURL(file).href;
  const incidents: string[] = [];
  page.on("request", (request) => request.url() !== url && incidents.push(request.url()));
  page.on("console", (message) => incidents.push(message.text()));
  page.on("pageerror", (error) => incidents.push(error.message));
  page.on("dialog", (dialog) => incidents.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  return { page, incidents };
}

const focused = (page: Page) => page.locator(":focus").textContent();

test("at 5,000 steps, the keyboard finds a step, reads its edges and follows one", async () => {
  const { page, incidents } = await open({ plan: fleet(556), providers });
  expect(await page.locator("*").count()).toBeLessThan(6000);
  expect(await page.locator("#chain li").count()).toBe(7);

  await page.keyboard.type("/trunk worker-412");
  expect(await page.textContent("#count")).toBe("1 match");
  expect(await page.locator("details:not([hidden]) summary b").allTextContents()).toEqual(["server worker-412"]);
  await page.keyboard.press("Enter");
  expect(await page.innerText("#details")).toMatch(/trunk\/worker-412.*a bound trunk cannot be deleted/s);

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  expect(await page.textContent("#details h2")).toBe("delete server worker-412");
  await page.keyboard.press("Escape");
  expect(await focused(page)).toContain("delete server worker-412");
  const { y } = (await page.locator("details .box.selected").boundingBox())!;
  expect(y > 60 && y < 900).toBe(true);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  expect(await page.textContent("#details h2")).toBe("keep volume worker-412-data");
  expect(incidents).toEqual([]);
});

test("a wide plan opens with every box in view, legible, and clear of the others", async () => {
  const { page } = await open({ plan: fan(30), providers });
  const canvas = (await page.locator("#order .canvas").boundingBox())!;
  const boxes = await page
    .locator("#order .box[role]")
    .evaluateAll((all) => all.map((box) => box.getBoundingClientRect().toJSON()));
  expect(new Set(boxes.map(({ x, y }) => `${Math.round(x)} ${Math.round(y)}`)).size).toBe(32);
  expect(
    boxes.filter(({ left, right, width }) => left < canvas.x || right > canvas.x + canvas.width || width < 180),
  ).toEqual([]);
});

test("a group opens from the keyboard, and a stack lists its steps", async () => {
  const { page } = await open({ plan: fleet(3), providers });
  await page.locator("summary").first().press("Enter");
  await page.locator("details[open] .box.outside").waitFor();
  expect(await page.locator("details[open] .box:not(.outside)").count()).toBe(10);
  await page.locator("#order .box", { hasText: "delete trunk" }).click();
  expect(await page.locator("#details b").allTextContents()).toEqual(["worker-1", "worker-2", "worker-3"]);
});

test("a run shows what is stuck, and bars as long as their steps", async () => {
  const plan = fleet(1);
  const length = ({ id }: { id: string }) => (id === `deleted:${at("server/worker-1")}` ? 6000 : 1000);
  const { page } = await open({ plan, providers, events: runOf(plan, length, [`deleted:${at("trunk/worker-1")}`]) });
  expect(await page.innerText(".problems")).toMatch(/Stuck \(1\).*trunk worker-1.*remedy: unlock it/s);
  const width = async (hasText: string) =>
    (await page.locator(".lane", { hasText }).locator("rect.busy").boundingBox())!.width;
  expect((await width("delete server")) / (await width("stop server"))).toBeCloseTo(6, 0);
  await page.fill("#search", "subnet");
  await page.keyboard.press("Enter");
  expect(await page.innerText("#details")).toContain("never started");
});

test("the fates differ in sign and shape, and their text has contrast, in light and in dark", async () => {
  const { page } = await open({ plan: fleet(1), providers });
  const style = (selector: string, property: string) =>
    page
      .locator(selector)
      .first()
      .evaluate((node, name) => getComputedStyle(node).getPropertyValue(name), property);
  const luminance = (colour: string) => {
    const [r, g, b] = colour.match(/\d+/g)!.map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r! + 0.7152 * g! + 0.0722 * b! + 0.05;
  };
  const boxes = ["deleted", "changed", "kept"].map((fate) => `.canvas .box.${fate}`);
  expect(new Set(await Promise.all(boxes.map((box) => page.textContent(`${box} .sign`)))).size).toBe(3);
  expect(new Set(await Promise.all(boxes.map((box) => style(`${box} rect`, "rx")))).size).toBe(3);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    for (const box of boxes) {
      const ground = luminance(await style(`${box} rect`, "fill"));
      for (const part of [".sign", ".action", ".name"]) {
        const ink = luminance(await style(`${box} ${part}`, "fill"));
        expect(colorScheme === "light" ? ground / ink : ink / ground, `${box} ${part}`).toBeGreaterThan(4.5);
      }
    }
  }
});

const SHOWN = `</script><img src=x onerror="alert(1)">'\`&amp;\\N]|%%{\\x0a\\x1b[31m\\u202e\ufffd`;

test("a hostile name stays text on the page", async () => {
  const { page, incidents } = await open(everywhere(HOSTILE));
  await page.fill("#search", "onerror");
  await page.keyboard.press("Enter");
  expect(await page.textContent("#details h2")).toBe(`delete server ${SHOWN}`);
  expect(await page.textContent(".problems b")).toBe(`server ${SHOWN}`);
  expect([await page.locator("img").count(), await page.locator("script").count(), incidents]).toEqual([0, 2, []]);
});

test("a hostile name stays text in a well-formed SVG", async () => {
  const { page, incidents } = await open(everywhere(HOSTILE), "svg");
  expect(await page.locator(".reason title").allTextContents()).toEqual([SHOWN]);
  expect([await page.locator("parsererror, img, script").count(), incidents]).toEqual([0, []]);
});

test("the page's policy refuses any script but its own", async () => {
  const { page } = await open({ plan: fleet(1) });
  await page.addScriptTag({ content: "document.title = 'ran'" }).catch(() => {});
  expect(await page.title()).toMatch(/^teardown: Plan/);
});
