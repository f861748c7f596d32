// Before Node 25, a module's source is best changed from a module of its own, which runs in another thread.
import mitata from "./mitata.cjs";

export async function load(url, context, next) {
  const found = await next(url, context);
  return { ...found, source: mitata.extended(found.source, url) };
}
