/** Sets data apart in a prompt. Text inside cannot close a tag whose mark it could not know. */
export function newFence(): { mark: string; fence(name: string, text: string): string } {
  const mark = crypto.randomUUID().slice(0, 8);
  return { mark, fence: (name, text) => `<${name}-${mark}>\n${text}\n</${name}-${mark}>` };
}
