// The confusion matrix at the current level, on the training rows or on a file of the user's.

import { post } from "../api.js";
import { el } from "../dom.js";
import { problemView, refresher, warningsView } from "../feedback.js";
import { amount, counted, percent } from "../format.js";
import { uploadForm } from "../upload.js";
import { swatch, table } from "../widgets.js";

// Numbers of classes. Past the first the commonest mistakes are listed, and past the second only they.
const [MANY, TOO_MANY] = [6, 40];
const MISTAKES = 8;

export async function confusionPanel(model) {
  const training = model.version.dataset && { dataset: model.version.dataset };
  const outlet = el("div.stack");
  let source = training;

  const evaluate = (rows) => post(`${model.url}/evaluate`, { ...rows, prune_level: model.level });
  const refresh = refresher(outlet, async () => source && evaluate(source), view, refused);

  function use(rows) {
    source = rows;
    refresh();
  }

  function view(report) {
    if (!report)
      return el("p.muted", "This version has no stored training rows. Test it on a file.");
    const rows = counted(report.row_count, "row");
    const back = el("button.link", { onclick: () => use(training) }, "Use the training dataset");
    return [
      el(
        "p",
        el("b", `${percent(report.accuracy)} right`),
        ` on ${rows} of ${source.file?.name ?? "the training dataset"}. `,
        source.file ? training && back : el("span.muted", "Expect less on new rows."),
      ),
      warningsView(report.warnings),
      report.classes.length <= TOO_MANY && matrix(report),
      report.classes.length > MANY && report.error > 0 && mistakes(report),
    ];
  }

  function refused(problem) {
    const reason = {
      403: "This key may not read the training dataset.",
      404: "The training dataset has been deleted.",
    }[problem.status];
    return reason && source === training
      ? el("p.muted", `${reason} Test the model on a file.`)
      : problemView(problem);
  }

  const upload = await uploadForm({
    title: "Test on a file",
    hint: "Labelled rows. They are not stored.",
    async send(rows) {
      await evaluate(rows);
      use(rows);
    },
  });
  return { title: "Confusion matrix", element: el("div.stack", outlet, upload), refresh };
}

/** The matrix has one more row than there are classes if some labels are unknown. */
const labelOf = (classes, index) => String(classes[index] ?? "(unknown)");

function matrix({ classes, confusion_matrix, per_class }) {
  const header = (scope, index) => {
    const label = labelOf(classes, index);
    return el("th", { scope, title: label }, index < classes.length && swatch(index), label);
  };
  const row = (counts, actual) => {
    const total = counts.reduce((sum, count) => sum + count, 0);
    const cell = (count, predicted) =>
      el(
        "td.count",
        {
          class: { right: predicted === actual, muted: count === 0 },
          style: { "--share": Math.sqrt(count / total || 0) },
        },
        amount(count),
      );
    const recall = el("td.muted", percent(per_class[actual]?.recall, 0));
    return el("tr", header("row", actual), counts.map(cell), recall);
  };
  return el(
    "div.scroller.tall",
    el(
      "table.matrix",
      el(
        "tr",
        el("td.muted.corner", "predicted →\nactual ↓"),
        classes.map((_, index) => header("col", index)),
        el("th.muted", { scope: "col" }, "Recall"),
      ),
      confusion_matrix.map(row),
      el(
        "tr",
        el("th.muted", { scope: "row" }, "Precision"),
        per_class.map(({ precision }) => el("td.muted", percent(precision, 0))),
      ),
    ),
  );
}

function mistakes({ classes, confusion_matrix }) {
  const cells = confusion_matrix.flatMap((counts, actual) =>
    counts.flatMap((count, predicted) =>
      count > 0 && predicted !== actual ? [{ actual, predicted, count }] : [],
    ),
  );
  return table(
    [
      { title: "Actual", cell: ({ actual }) => labelOf(classes, actual) },
      { title: "Most often mistaken for", cell: ({ predicted }) => labelOf(classes, predicted) },
      { title: "Rows", numeric: true, cell: ({ count }) => amount(count) },
    ],
    cells.sort((a, b) => b.count - a.count).slice(0, MISTAKES),
  );
}
