/** Limits on no real model that make each event of a usage feed about 200 KB. */
export const BULKY_LIMITS = Array.from({ length: 10 }, (_, limit) => ({
  unit: "requests",
  per: "day",
  limit: 1,
  models: Array.from({ length: 100 }, (_, model) => `${limit}-${model}-`.padEnd(200, "x")),
}));
