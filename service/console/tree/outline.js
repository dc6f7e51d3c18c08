// Which nodes are drawn. A large tree is folded down to its heaviest branches.

// A tree of up to WHOLE leaves is drawn whole. A larger one is opened until it has FOLDED ends.
const WHOLE = 32;
const FOLDED = 10;
// How many children a node shows at first, and how many more at each request.
export const BRANCHES = 12;

/**
 * The items to draw from `top` down, parents first: `{node, parent, children, hidden}`, where
 * `hidden` counts the children left out. `opened` maps a node's id to how many children the user
 * wants to see, and the nodes in the set `lit` are always drawn.
 */
export function outline(top, opened, lit) {
  const usual = openByDefault(top);
  const items = [{ node: top }];
  for (const item of items) {
    const { id, children } = item.node;
    const onPath = children.some((child) => lit.has(child.id));
    const wanted = opened.get(id) ?? usual.get(id) ?? (onPath ? BRANCHES : 0);
    const heaviest = new Set(bySupport(children).slice(0, wanted));
    item.children = children
      .filter((child) => heaviest.has(child) || (wanted > 0 && lit.has(child.id)))
      .map((node) => ({ node, parent: item }));
    item.hidden = children.length - item.children.length;
    for (const child of item.children) items.push(child);
  }
  return items;
}

function openByDefault(top) {
  const [ends, branches] = top.leaves <= WHOLE ? [Infinity, WHOLE] : [FOLDED, BRANCHES];
  const open = new Map();
  let frontier = [top];
  while (frontier.length < ends) {
    const [next] = bySupport(frontier.filter(({ children }) => children.length > 0));
    if (!next) break;
    open.set(next.id, branches);
    frontier = [
      ...frontier.filter((node) => node !== next),
      ...bySupport(next.children).slice(0, branches),
    ];
  }
  return open;
}

const bySupport = (nodes) => nodes.toSorted((a, b) => b.support - a.support);
