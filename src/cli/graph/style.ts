// The build is tsc alone, so the CSS is text in a module.

export const DRAWING_STYLE = `
:root { --paper: #fff; --ground: #f6f8fa; --ink: #1f2328; --dim: #59636e; --rule: #d1d9e0; --line: #818b98;
  --accent: #0969da; --red: #cf222e; --red-wash: #fff1f0; --amber: #9a6700; --amber-wash: #fff8dc;
  --green: #1a7f37; --green-wash: #e9fbee; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #0d1117; --ground: #010409; --ink: #f0f6fc; --dim: #a3adb8; --rule: #3d444d; --line: #768390;
    --accent: #58a6ff; --red: #ff7b72; --red-wash: #2b1618; --amber: #e3b341; --amber-wash: #272012;
    --green: #56d364; --green-wash: #10231a; }
}
svg { font-family: -apple-system, "Segoe UI", "Helvetica Neue", Arial, sans-serif; }
.deleted { --tone: var(--red); --wash: var(--red-wash); }
.changed { --tone: var(--amber); --wash: var(--amber-wash); }
.kept { --tone: var(--green); --wash: var(--green-wash); }
.paper { fill: var(--paper); stroke: var(--rule); }
.heading { fill: var(--ink); font-size: 15px; font-weight: 600; }
.box rect { fill: var(--wash); stroke: var(--tone); stroke-width: 1.2; }
.box.changed rect { stroke-dasharray: 5 3; }
.box.outside rect { fill: var(--paper); stroke: var(--line); stroke-dasharray: 1 3; }
.box.held rect { stroke-width: 4; }
.sign { fill: var(--tone); font-size: 17px; font-weight: 700; text-anchor: middle; }
.action { fill: var(--dim); font-size: 11.5px; }
.name { fill: var(--ink); font-size: 13px; font-weight: 600; }
.arrow path { fill: none; stroke: var(--line); stroke-width: 1.2; }
.arrow polygon { fill: var(--line); }
.arrow.loss path { stroke-dasharray: 2 4; }
.arrow.chain path { stroke: var(--accent); stroke-width: 2.8; }
.arrow.chain polygon { fill: var(--accent); }
.reason rect { fill: var(--paper); }
.reason text { fill: var(--dim); font-size: 11px; text-anchor: middle; }
`;

export const PAGE_STYLE = `${DRAWING_STYLE}
:root { color-scheme: light dark; scroll-padding-top: 72px; }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--ground); color: var(--ink);
  font: 14px/1.45 -apple-system, "Segoe UI", "Helvetica Neue", Arial, sans-serif; }
h1, h2, h3, p, ol, ul { margin: 0; padding: 0; overflow-wrap: anywhere; }
ol, ul { list-style: none; }
h1 { font-size: 17px; }
h2 { font-size: 15px; margin-bottom: 6px; }
h3 { font-size: 12px; color: var(--dim); margin: 14px 0 4px; }
code { font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; overflow-wrap: anywhere; }
small, .dim { color: var(--dim); font-size: 12.5px; font-weight: 400; }
button { all: unset; box-sizing: border-box; cursor: pointer; overflow-wrap: anywhere; }
button:hover b { text-decoration: underline; }
button i { color: var(--tone); font-style: normal; font-weight: 700; display: inline-block; width: 1.1em; text-indent: 0; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
header { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 8px 24px; align-items: center;
  justify-content: space-between; padding: 8px 20px; background: var(--paper); border-bottom: 1px solid var(--rule); }
nav { display: flex; flex-wrap: wrap; gap: 4px 14px; align-items: center; }
nav a { color: var(--accent); }
#search { width: 340px; max-width: 100%; padding: 7px 10px; font: inherit; color: inherit; background: var(--ground);
  border: 1px solid var(--line); border-radius: 6px; }
.columns { display: grid; grid-template-columns: minmax(0, 1fr) 340px; gap: 16px; padding: 16px 20px; align-items: start; }
main { grid-area: 1 / 1; display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; }
aside { grid-area: 1 / 2; position: sticky; top: 68px; max-height: calc(100vh - 84px); overflow: auto; }
section, aside { padding: 14px 16px; background: var(--paper); border: 1px solid var(--rule); border-radius: 8px; }
aside li button { display: block; padding-left: 1.1em; text-indent: -1.1em; }
aside li { padding: 5px 0; border-top: 1px solid var(--rule); }
aside li small { display: block; padding-left: 1.2em; }
#details:not(:empty), #results:not(:empty) { margin-bottom: 14px; padding-bottom: 14px; border-bottom: 2px solid var(--rule); }
#details:focus { outline: none; }
main > p { margin: -4px 0; }
.problems { border-left: 4px solid var(--tone); }
.problems h2 { color: var(--tone); }
.problems ul { max-height: 300px; overflow: auto; }
.problems li { padding: 5px 2px; }
.top { display: flex; flex-wrap: wrap; gap: 4px 16px; justify-content: space-between; }
.top svg { max-width: 100%; }
.canvas { overflow: auto; margin: 8px 0; }
.canvas svg { display: block; margin: auto; }
body:has(#fit:checked) .canvas svg { max-width: 100%; height: auto; }
.box[role] { cursor: pointer; }
.box.selected rect { stroke: var(--accent); stroke-width: 3; }
.box.unmatched { opacity: .3; }
.groups { display: grid; grid-template-columns: repeat(auto-fill, minmax(230px, 1fr)); gap: 8px; margin-top: 10px; }
details { border: 1px solid var(--rule); border-radius: 6px; min-width: 0; }
details[open] { grid-column: 1 / -1; }
details.held { border: 2px solid var(--red); }
summary { padding: 6px 10px; cursor: pointer; overflow-wrap: anywhere; }
summary:hover { background: var(--ground); }
summary small { display: block; padding-left: 1.1em; }
summary small span { color: var(--tone); margin-right: 8px; white-space: nowrap; }
.lane { display: grid; grid-template-columns: minmax(0, 330px) minmax(0, 1fr) 128px; gap: 12px; align-items: center;
  padding: 2px 0; font-size: 13px; }
.lane > :first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.lane > :last-child { text-align: right; font-variant-numeric: tabular-nums; }
.lane svg { width: 100%; height: 16px; overflow: visible; }
.lane line { stroke: var(--rule); }
.lane text { fill: var(--dim); font-size: 11px; }
.lane rect { fill: var(--line); stroke: var(--line); }
.lane.chain rect { fill: var(--accent); stroke: var(--accent); }
.lane.held rect { fill: var(--red); stroke: var(--red); }
.lane svg rect.idle { fill: var(--paper); }
@media (max-width: 900px) {
  .columns { display: flex; flex-direction: column; align-items: stretch; }
  aside { position: static; max-height: 50vh; }
  .lane { grid-template-columns: minmax(0, 1fr) minmax(0, 1fr) 70px; }
}
`;
