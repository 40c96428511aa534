// Requests to the service. The token is kept for this tab only, and never goes into a cookie,
// which every port of this host would be sent.

const ATTEMPTS = 6;

export class Refusal extends Error {
  constructor(status, cause) {
    super(cause);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value.trim()),
  // Takes it from the link that the service printed, and out of the address bar.
  adopt() {
    const given = location.hash.match(/^#token=([\w-]+)/)?.[1];
    if (!given) return;
    token.set(given);
    history.replaceState(null, "", location.pathname);
  },
};

export async function request(path, options = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Refusal(0, "the service cannot be reached");
    });
    if (response.ok) return response;
    if (response.status !== 503 || attempt === ATTEMPTS) {
      const body = await response.json().catch(() => ({}));
      throw new Refusal(response.status, body.error ?? `the service answered ${response.status}`);
    }
    const seconds = Number(response.headers.get("Retry-After")) || 1;
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  }
}

export async function json(path, options) {
  return (await request(path, options)).json();
}
