/** A rectangle in the original image's pixels, from its top left corner. */
export interface Box {
  x: number;
  y: number;
  w: number;
  h: number;
}

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  columns: number;
  rows: number;
}

const clamp = (value: number, most: number) => Math.round(Math.min(Math.max(value, 0), most));

export function between(a: Point, b: Point): Box {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return { x, y, w: Math.abs(a.x - b.x), h: Math.abs(a.y - b.y) };
}

/** The box between two points, cut to the image, in whole pixels. */
export function spanning(a: Point, b: Point, { columns, rows }: Size): Box {
  const inside = ({ x, y }: Point) => ({ x: clamp(x, columns), y: clamp(y, rows) });
  return between(inside(a), inside(b));
}

/** The box moved as far as it can go without leaving the image. */
export function moved(box: Box, by: Point, { columns, rows }: Size): Box {
  return { ...box, x: clamp(box.x + by.x, columns - box.w), y: clamp(box.y + by.y, rows - box.h) };
}

/** Clockwise from the top left, so corner `i` is opposite corner `(i + 2) % 4`. */
export function corners({ x, y, w, h }: Box): [Point, Point, Point, Point] {
  return [
    { x, y },
    { x: x + w, y },
    { x: x + w, y: y + h },
    { x, y: y + h },
  ];
}

export function onScreen(box: Box, matrix: DOMMatrix): Box {
  const [first, , opposite] = corners(box);
  return between(matrix.transformPoint(first), matrix.transformPoint(opposite));
}
