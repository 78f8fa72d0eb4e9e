/** A reader who is this close to the end is still reading the end. */
const NEAR_END_PIXELS = 8;

/**
 * Keeps the end of a scrolling element in view until the reader scrolls up, and again once they
 * come back. The distance from the end cannot tell whether they did, because it also grows when
 * an entry is added or the keyboard opens.
 */
export class EndFollower {
  /** While this is set, the element's end is not the real end, and so is not followed. */
  hasLater = false;
  private top = 0;
  private bottom = 0;

  constructor(private isFollowing: boolean) {}

  /** Takes the present position as one that the reader did not choose. */
  accept(element: Element): void {
    this.top = element.scrollTop;
    this.bottom = this.top + element.clientHeight;
  }

  /** To be called after the element has scrolled, or it or its content has changed size. */
  update(element: Element): void {
    const { scrollTop, clientHeight, scrollHeight } = element;
    const bottom = scrollTop + clientHeight;
    // A change in the element's own height moves one edge of the view, and scrolling moves both.
    if (scrollTop < this.top - 1 && bottom < this.bottom - 1) {
      this.isFollowing = scrollHeight - bottom <= 1;
    } else if (scrollHeight - bottom <= NEAR_END_PIXELS && scrollTop > this.top) {
      this.isFollowing = true;
    }
    if (this.hasLater) this.isFollowing = false;
    if (this.isFollowing && scrollHeight - bottom > 1) element.scrollTop = scrollHeight;
    this.accept(element);
  }

  resume(element: Element): void {
    this.isFollowing = true;
    this.accept(element);
    this.update(element);
  }
}
