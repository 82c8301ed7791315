/** Whether the name is the domain itself, or a name below it. */
export function isInDomain(name: string, domain: string): boolean {
  return `.${name}`.endsWith(`.${domain}`);
}
