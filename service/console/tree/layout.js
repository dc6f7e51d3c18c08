// A tidy layout: subtrees sit as close as their outlines allow, and a parent midway over its children.

/** Gives each item a `column`, which may be fractional, and a `row`. Parents come first. */
export function arrange(items) {
  const outlines = new Map();
  for (const item of items.toReversed()) {
    // The outermost columns of the subtree in each row, from the first child's column.
    const [left, right] = [[], []];
    for (const child of item.children) {
      const own = outlines.get(child);
      const overlaps = own.left.slice(0, right.length).map((edge, row) => right[row] + 1 - edge);
      child.offset = Math.max(0, ...overlaps);
      own.left.forEach((edge, row) => (left[row] ??= edge + child.offset));
      own.right.forEach((edge, row) => (right[row] = edge + child.offset));
    }
    const middle = (item.children.at(-1)?.offset ?? 0) / 2;
    for (const child of item.children) child.offset -= middle;
    const centred = (edges) => [0, ...edges.map((edge) => edge - middle)];
    outlines.set(item, { left: centred(left), right: centred(right) });
  }

  const { left, right } = outlines.get(items[0]);
  const margin = -Math.min(...left);
  for (const item of items) {
    item.column = item.parent ? item.parent.column + item.offset : margin;
    item.row = item.parent ? item.parent.row + 1 : 0;
  }
  return { columns: margin + Math.max(...right) + 1, rows: left.length };
}
