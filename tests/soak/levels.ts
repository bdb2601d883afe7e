import { readdirSync, readFileSync } from "node:fs";

export interface Sample {
  megabytes: number;
  descriptors: number;
}

/** The growth that still counts as level. Pools keep the buffers of the busiest moment. */
const SLACK: Sample = { megabytes: 4, descriptors: 16 };

/** Memory leaves out the binary's own pages, which come and go as the kernel likes. */
export function sampleOf(pid: number): Sample {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return {
    megabytes: Number(/RssAnon:\s+(\d+) kB/.exec(status)?.[1]) / 1024,
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
  };
}

/** The median of each third of the samples. The first third is the warm-up. */
export function thirdsOf(samples: Sample[], what: keyof Sample): number[] {
  return [0, 1, 2].map((third) => {
    const part = samples.slice((samples.length * third) / 3, (samples.length * (third + 1)) / 3);
    return part.map((sample) => sample[what]).sort((a, b) => a - b)[part.length >> 1];
  });
}

export function growthIn(samples: Sample[], what: keyof Sample): string[] {
  const [, middle, last] = thirdsOf(samples, what);
  return last - middle <= SLACK[what] ? [] : [`The ${what} grew from ${middle} to ${last}`];
}
