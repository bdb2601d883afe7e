import { useLayoutEffect, useState } from "preact/hooks";
import { type Query, queryText } from "../shared/api.ts";

/** What the URL's fragment names: #/view?query. It never holds a key, only at most its hash. */
export interface Place {
  view: string;
  query: Record<string, string | undefined>;
  /** Counts the places so far. */
  visit: number;
}

export const linkTo = (view: string, query?: Query) => `#/${view}${queryText(query)}`;
export const goTo = (view: string, query?: Query) => location.assign(linkTo(view, query));

function currentPlace(visit: number): Place {
  const [view, query] = location.hash.slice(2).split("?");
  return { view: view || "overview", query: Object.fromEntries(new URLSearchParams(query)), visit };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(() => currentPlace(0));
  useLayoutEffect(() => {
    const move = () => setPlace(({ visit }) => currentPlace(visit + 1));
    addEventListener("hashchange", move);
    return () => removeEventListener("hashchange", move);
  }, []);
  return place;
}
